/* Turns a run of one task's chunks into events, whatever the source of the trace. */
#pragma once

#include "read/trace_source.h"

/* NULL when memory runs out. */
static inline struct decoder *decoder_create(struct trace *trace, struct chunk_range range)
{
	struct decoder *decoder = trace->source->open_range(trace, range);

	if (decoder)
		decoder->source = trace->source;
	return decoder;
}

static inline void decoder_free(struct decoder *decoder)
{
	if (decoder)
		decoder->source->close_range(decoder);
}

/* The decoder then advances `progress` by the size of each chunk. */
static inline void decoder_report_to(struct decoder *decoder, struct progress *progress)
{
	decoder->progress = progress;
}

/* The calls that are open after the events so far and the time that those have reached, or NULL. */
static inline const struct call_stack *decoder_stack(struct decoder *decoder, uint64_t *time)
{
	return decoder->source->stack(decoder, time);
}

/*
 * Replaces the contents of `events` with the next few, whose values stay valid until the next call.
 * Leaves it empty at the end. False when memory runs out.
 */
static inline bool decoder_read(struct decoder *decoder, event_list *events)
{
	return decoder->source->read(decoder, events);
}
