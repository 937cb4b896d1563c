/* Reads the stack samples of one task, in order of time. */
#pragma once

#include "base/bytes.h"
#include "format/stack_sample.h"
#include "read/trace.h"

static inline bool has_stack_samples(const struct trace_task *task)
{
	return task->stack_blocks.count;
}

/* The start of the time that the task's first sample stands for. UINT64_MAX if it has none. */
static inline uint64_t first_sampled_time(const struct trace_task *task)
{
	const uint64_t time =
		has_stack_samples(task) ? task->stack_blocks.items->header.first_time : 0;

	return has_stack_samples(task) ? time - MIN(STACK_SAMPLE_PERIOD, time) : UINT64_MAX;
}

/* To initialise a reader, zero it and set the first two members. */
struct stack_reader {
	struct trace *trace;
	uint32_t task;

	size_t next_block;
	struct buffer body;
	struct bytes rest;
	struct stack_sample stored;
	/* Its frames are UNRECORDED_FRAME or the ids of functions. Those that never got a name are
	 * left out. */
	struct stack_sample sample;
	bool is_out_of_memory;
};

/* Goes on to the next `sample`. False at the end. A damaged block is marked, and passed over. */
bool read_stack_sample(struct stack_reader *reader);
void stack_reader_free(struct stack_reader *reader);

/* Of a block of kind BLOCK_LATE_FRAMES. False when memory runs out. */
bool read_late_frames(struct trace *trace, struct bytes *body);
