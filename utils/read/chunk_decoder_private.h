/* The inside of the chunk decoder, for the skimmer, which takes the usual ops in its own way. */
#pragma once

#include "format/untimed_run.h"
#include "read/chunk_decoder.h"

/* How far an untimed run has been decoded. */
struct run_progress {
	struct untimed_run run;
	uint32_t ops;
	uint64_t scaled;         /* how far the stack's clock has moved, times 2^SCALE_BITS */
	uint64_t origin, paused; /* the stack's clock and its pause as the run began */
};

struct chunk_decoder {
	struct decoder base;
	struct trace *trace;
	struct chunk_range span; /* the part that is left */
	uint32_t expected_sequence;
	bool is_at_seam; /* the calls open at the first chunk were another span's until now */
	bool has_finished, is_out_of_memory;

	struct chunk *chunk;
	struct buffer body, unpacked[COLUMN_COUNT];
	struct bytes columns[COLUMN_COUNT];
	ARRAY(uint32_t) dictionary;
	ARRAY(struct call_stack) stacks; /* those that this chunk has named */
	size_t running;                  /* index in `stacks` */
	uint64_t time;
	uint16_t *weights; /* by function; those that this chunk lists are its own */
	size_t weight_count;
	struct run_progress untimed;
	uint64_t pauses; /* of all chunks and stacks, without those of that run */
};

static inline struct call_stack *running_stack(const struct chunk_decoder *decoder)
{
	return &decoder->stacks.items[decoder->running];
}

static inline uint64_t pauses_so_far(const struct chunk_decoder *decoder)
{
	return decoder->pauses + run_pause(&decoder->untimed.run, decoder->untimed.ops);
}

static inline struct event event_for(const struct chunk_decoder *decoder,
                                     const struct call_stack *stack, size_t depth,
                                     enum event_kind kind, uint64_t time)
{
	const struct open_call *call = &stack->calls.items[depth];
	uint64_t total = call_total(stack, call, time);

	return (struct event){
		.time = time,
		.start = call->start,
		.total = kind == EVENT_EXIT ? total : pauses_so_far(decoder),
		.self = kind == EVENT_EXIT ? total - MIN(call->children, total) : total,
		.function = call->function,
		.depth = (uint32_t)depth,
		.stack = stack->id,
		.task = decoder->span.task,
		.kind = kind,
		.flags = (uint16_t)call->flags,
	};
}

static inline struct bytes take_values(struct chunk_decoder *decoder)
{
	struct bytes *column = &decoder->columns[COLUMN_VALUES];

	return bytes_take(column, bytes_below(column, MAX_VALUES_SIZE));
}

static inline void set_values(struct event *event, struct bytes values)
{
	event->values_size = (uint32_t)bytes_left(&values);
	event->values = event->values_size ? values.next : NULL;
}

static inline uint64_t time_step(struct chunk_decoder *decoder, unsigned delta)
{
	return LIKELY(delta != LONG_TIME) ? delta
	                                  : bytes_varint(&decoder->columns[COLUMN_LONG_TIMES]);
}

/* These append to `events`. A chunk that cannot be opened is marked as damaged. */
bool open_chunk(struct chunk_decoder *decoder, struct chunk *chunk, event_list *events);
void suspend_calls(struct chunk_decoder *decoder, event_list *events, unsigned flags);

/* Takes up to `most` ops, for whose events there must be room. False if the chunk is malformed. */
bool decode_ops(struct chunk_decoder *decoder, event_list *events, size_t most);

/* Marks the chunk as damaged, and passes over the rest of its ops. */
void drop_chunk(struct chunk_decoder *decoder);
