/* The lines "SECONDS MESSAGE" that a user adds to a trace in extern.dat, as events. */
#pragma once

#include "read/event.h"
#include "read/trace.h"

#define EXTERNAL_EVENT "external-data"

/* A fault in the file becomes a warning of the trace. False when memory runs out. */
bool load_external_events(struct trace *trace);

/* The external events that have yet to be merged into one task's events. */
struct external_run {
	const struct external_event *next, *end;
	uint32_t task;
};

/* Selects the external events from `from` to just before `to`. */
struct external_run external_run_of(const struct trace *trace, uint32_t task, uint64_t from,
                                    uint64_t to);

/*
 * Replaces the contents of `out` with the events of `in`, merged with the external events up to the
 * end of `in`. With `is_at_end`, all remaining external events are added. False when memory runs
 * out.
 */
bool merge_external_events(struct external_run *run, const event_list *in, bool is_at_end,
                           event_list *out);
