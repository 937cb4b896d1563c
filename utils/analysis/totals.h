/* The calls of a view, added up by function, module, file or thread. Events are left out. */
#pragma once

#include "analysis/request.h"
#include "analysis/statistics.h"
#include "analysis/waits.h"

enum percentile {
	P50,
	P90,
	P99,
	PERCENTILE_COUNT,
};

/* Each is 0 unless the request asked for it. All but the percentiles are of outermost calls. */
struct total_details {
	uint64_t percentiles[PERCENTILE_COUNT]; /* of the calls' total times */
	struct waited waits;
	uint64_t outermost_calls;
	struct time_stats outermost; /* their total times, with_waits less the time pre-empted */
	cpu_set_t cpus;
};

struct total_row {
	const char *name;              /* only a function's is printable */
	uint32_t function;             /* one of the group; 0 in a thread's row */
	const struct trace_task *task; /* a thread's last; NULL in a function's row */
	uint64_t size;                 /* of a function's code; 0 in any other row */
	struct statistics statistics;
	int32_t parent_tid;         /* of a thread */
	struct off_cpu_time asleep; /* of a thread: its linux:schedule calls */
	struct total_details details;
	uint64_t run_time;    /* of all outermost calls of the view, and the same in every row */
	uint64_t unhooked_at; /* if not 0, calls from then on are missing */
};

typedef ARRAY(struct total_row) total_list;

/* Threads are in order of their start, and their self time is the total less the time blocked. */
int total_by(struct view *view, const struct analysis_request *request, total_list *rows,
             struct error *error);
