/* Selects what a timeline keeps, if a view has more calls than a viewer can hold. */
#pragma once

#include "read/cursor.h"

struct selection {
	/* These parts of the view are needed for each event. */
	const struct trace_function *functions;
	uint64_t from;

	uint64_t shortest; /* the least length that is kept; no caller is shorter than its callee */
	uint64_t calls, kept_calls;
	uint64_t instants, kept_instants;

	/* By function: N, if every Nth of its instants is kept. */
	uint64_t *strides;

	/*
	 * By task. Fibers may move between the tasks that have them, so those must be read
	 * together.
	 */
	atomic_bool *has_fibers;
};

/* Keeps at most `most` calls and instants. Free the selection even after a failure. */
int selection_make(struct selection *selection, struct view *view, uint64_t most,
                   struct error *error);
void selection_free(struct selection *selection);

/* Opens a cursor over the tasks that have fibers, in order of time. NULL when memory runs out. */
struct cursor *open_fiber_tasks(const struct selection *selection, const struct view *view);

/* The length of a call as a viewer draws it, which includes the time for which it was suspended. */
static inline uint64_t length_of_call(const struct selection *selection, const struct event *exit)
{
	return exit->time - MIN(MAX(exit->start, selection->from), exit->time);
}

static inline bool is_instant(const struct selection *selection, const struct event *event)
{
	return has_trait(&selection->functions[event->function], TRAIT_INSTANT);
}

/* A forked child has its own copies of its parent's fibers. */
static inline uint64_t stack_key(const struct view *view, const struct event *event)
{
	return event->stack ? (uint64_t)event->stack << 32 |
	                              (uint32_t)view_task(view, event->task)->record.pid
	                    : event->task;
}
