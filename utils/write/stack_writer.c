#include "write/stack_writer.h"

#include <errno.h>

void stack_writer_free(struct stack_writer *stacks)
{
	buffer_free(&stacks->body);
	free(stacks->last.items);
}

void write_stack(struct stack_writer *stacks, struct trace_writer *writer,
                 const struct stack_sample *sample)
{
	struct block_header *header = &stacks->header;
	const stack_frames *frames = &sample->frames;
	const uint64_t time = MAX(sample->time, header->last_time);
	size_t shared = 0;

	if (!ARRAY_RESERVE(&stacks->last, frames->count)) {
		writer->error = ENOMEM;
		return;
	}
	if (!stacks->body.size) {
		header->first_time = header->last_time = time;
		stacks->last.count = 0;
	}
	while (shared < MIN(frames->count, stacks->last.count) &&
	       frames->items[shared] == stacks->last.items[shared])
		shared++;
	PUT_NUMBERS(&stacks->body, (time - header->last_time) << 1 | sample->is_in_jit_code, shared,
	            frames->count - shared);
	for (size_t i = shared; i < frames->count; i++)
		buffer_put_varint(&stacks->body, stacks->last.items[i] = frames->items[i]);
	stacks->last.count = frames->count;
	header->last_time = time;
	if (stacks->body.size > MAX_SAMPLES_SIZE / 4)
		flush_stacks(stacks, writer, UINT64_MAX);
}

void flush_stacks(struct stack_writer *stacks, struct trace_writer *writer, uint64_t older_than)
{
	struct block_header header = stacks->header;

	if (!stacks->body.size || header.first_time >= older_than)
		return;
	header.kind = BLOCK_STACKS;
	header.unpacked_size = (uint32_t)stacks->body.size;
	write_to_calls(writer, &header, &stacks->body);
	stacks->header.sequence++;
	buffer_free(&stacks->body);
}
