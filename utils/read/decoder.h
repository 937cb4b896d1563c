/* Turns a run of one task's chunks into events. */
#pragma once

#include "base/progress.h"
#include "format/call_stack.h"
#include "read/event.h"
#include "read/trace.h"

/* Consecutive chunks of one task. */
struct chunk_range {
	uint32_t task;
	uint32_t first_chunk, end_chunk;
};

struct decoder *decoder_create(struct trace *trace, struct chunk_range span);
void decoder_free(struct decoder *decoder);

/* Has it advance by the size of each chunk. */
void decoder_report_to(struct decoder *decoder, struct progress *progress);

/* The calls that are open after the events so far, and the time that those have reached. */
const struct call_stack *decoder_stack(const struct decoder *decoder, uint64_t *time);

/*
 * Replaces the contents of `events` with the next few, whose values stay valid until the next call.
 * Leaves it empty at the end. False when memory runs out.
 */
bool decoder_read(struct decoder *decoder, event_list *events);
