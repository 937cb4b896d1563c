/* Gathers one task's stack samples into blocks. */
#pragma once

#include "format/stack_sample.h"
#include "write/writer.h"

/* To initialise a writer, zero it and set the header's task, pid and tid. */
struct stack_writer {
	struct block_header header; /* of the next block */
	struct buffer body;
	stack_frames last; /* of the latest sample */
};

void stack_writer_free(struct stack_writer *stacks);

void write_stack(struct stack_writer *stacks, struct trace_writer *writer,
                 const struct stack_sample *sample);

/* Writes the block if its first sample was taken before this time. */
void flush_stacks(struct stack_writer *stacks, struct trace_writer *writer, uint64_t older_than);
