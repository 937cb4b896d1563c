/* Reads the stack samples of one task, in order of time. */
#pragma once

#include "base/bytes.h"
#include "format/stack_sample.h"
#include "read/trace.h"

static inline bool has_stack_samples(const struct trace_task *task)
{
	return task->stack_blocks.count || task->has_stacks_in_member;
}

/* To initialise a reader, zero it and set the first two members. */
struct stack_reader {
	struct trace *trace;
	uint32_t task;

	size_t next_block;
	struct buffer body;
	struct bytes rest;
	struct stack_sample stored;
	/* Its frames are the ids of functions. Those that never got a name are left out. */
	struct stack_sample sample;
	bool is_out_of_memory;
};

/* Goes on to the next `sample`. False at the end. A damaged block is marked, and passed over. */
bool read_stack_sample(struct stack_reader *reader);
void stack_reader_free(struct stack_reader *reader);

/* Of a block of kind BLOCK_LATE_FRAMES. False when memory runs out. */
bool read_late_frames(struct trace *trace, struct bytes *body);
