/* The calls of a view, added up by function name or by thread. */
#pragma once

#include "analysis/statistics.h"
#include "trace/view.h"

struct total_row {
	const char *name;
	uint32_t function;             /* one with that name; 0 in a thread's row */
	const struct trace_task *task; /* a thread's last; NULL in a function's row */
	struct statistics statistics;
	int32_t parent_tid; /* of a thread */
};

typedef ARRAY(struct total_row) total_list;

int total_by_function(struct view *view, bool with_spreads, total_list *rows, struct error *error);

/* Fills in only `calls`, `total` and `self`. The rows are in order of the threads' start. */
int total_by_thread(struct view *view, total_list *rows, struct error *error);
