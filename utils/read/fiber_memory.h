/*
 * A call on a fiber may continue in another thread, whose call filter has seen neither the call's
 * arguments nor its earlier callees. The first time that a call filter needs a decision that
 * depends on those, all threads are read once to collect such facts. That pass is the survey.
 */
#pragma once

#include "read/event.h"
#include "read/view.h"

enum fiber_fact {
	FIBER_CONDITION_FAILED = 1 << 0,
	FIBER_KEPT = 1 << 1,
	FIBER_NO_MEMORY = 1 << 2, /* memory ran out in the survey; this holds for every call */
};

/* Reads all of a view, and discards the events. False when memory runs out. */
typedef bool (*view_reader)(const struct view *view);

/* `facts` are those that the filters need. NULL when memory runs out. */
struct fiber_memory *fiber_memory_create(unsigned facts, view_reader read_through);
void fiber_memory_free(struct fiber_memory *memory);

/* Returns the facts of the call that this event belongs to. The view must have a fiber memory. */
unsigned fiber_recall(const struct view *view, const struct event *event);

/* During a survey, the call filters record a call's facts with this. False when memory runs out. */
bool fiber_note(const struct view *view, const struct event *suspension, unsigned facts);
