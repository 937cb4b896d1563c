/*
 * A call on a fiber may go on in another thread, whose call filter has seen neither its arguments
 * nor its callees so far. What those decide is found in a survey of all threads, when a call filter
 * first asks.
 */
#pragma once

#include "read/event.h"
#include "read/view.h"

enum fiber_fact {
	FIBER_CONDITION_FAILED = 1 << 0,
	FIBER_KEPT = 1 << 1,
	FIBER_NO_MEMORY = 1 << 2, /* of the survey, and so of any call */
};

/* Reads all of a view, and discards the events. False when memory runs out. */
typedef bool (*view_reader)(const struct view *view);

/* `facts` are those that the filters need. NULL when memory runs out. */
struct fiber_memory *fiber_memory_create(unsigned facts, view_reader read_through);
void fiber_memory_free(struct fiber_memory *memory);

/* The facts of the call that this event belongs to. The view must have a memory. */
unsigned fiber_recall(const struct view *view, const struct event *event);

/* For the call filters of a survey. False when memory runs out. */
bool fiber_note(const struct view *view, const struct event *suspension, unsigned facts);
