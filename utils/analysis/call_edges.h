/* The calls of a view, merged by the names of caller and callee. This needs no call tree. */
#pragma once

#include "read/view.h"

#define NO_CALLER UINT32_MAX

struct call_edge {
	uint32_t caller, callee; /* functions; an outermost call has NO_CALLER */
	uint32_t task, depth; /* of the first call. Outermost calls have an edge for each image */
	uint64_t first_time;
	uint64_t calls, self;
	uint64_t sum;       /* of the total times, including those of recursive calls */
	uint64_t time;      /* how long at least one such call was open */
	uint64_t total;     /* its share of the callee's total; less than `time` under recursion */
	uint32_t is_direct; /* some call was not made through a hidden function */
	uint32_t open_calls;
};

typedef ARRAY(struct call_edge) call_edge_list;

/*
 * Lists the edges in order of their first calls. `is_hidden` is NULL, or has a flag for each
 * function: the callees of a hidden function count as its caller's. Free the list even after a
 * failure.
 */
int call_edges_read(struct view *view, const bool *is_hidden, call_edge_list *edges,
                    struct error *error);
