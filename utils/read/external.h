/* The lines "SECONDS MESSAGE" that a user adds to a trace in extern.dat, as events. */
#pragma once

#include "read/event.h"
#include "read/trace.h"

#define EXTERNAL_EVENT "external-data"

/* What is wrong with the file becomes a warning. False when memory runs out. */
bool load_external_events(struct trace *trace);

/* Those that are yet to be put among one task's events. */
struct external_run {
	const struct external_event *next, *end;
	uint32_t task;
};

/* From `from` to just before `to`. */
struct external_run external_run_of(const struct trace *trace, uint32_t task, uint64_t from,
                                    uint64_t to);

/*
 * Replaces the contents of `out` with `in` and the external events that are due by its end, and at
 * the end of the task with all that are left. False when memory runs out.
 */
bool merge_external_events(struct external_run *run, const event_list *in, bool is_at_end,
                           event_list *out);
