/* The calls that a tree is made of. */
#pragma once

#include "analysis/call_tree.h"
#include "analysis/grouping.h"
#include "analysis/hook_cost.h"

struct tree_source {
	const struct grouping *grouping;
	const struct analysis_request *request;
	struct tree_part part;
};

/*
 * As read_in_parallel(). If the part is what one function calls, only that function's outermost
 * calls come, at depth 0, with their callees.
 */
int tree_source_read(const struct tree_source *source, batch_taker take, void *context,
                     struct error *error);

static inline const struct trace *trace_of(const struct tree_source *source)
{
	return view_trace(source->grouping->view);
}

/* Whether this is an exit whose times statistics_add() counts, as a mask of all bits or none. */
static inline uint64_t counted_mask(const struct event *event)
{
	return -(uint64_t)((event->kind == EVENT_EXIT) & !(event->flags & EVENT_SUSPENDED));
}
