#include "read/jit/stacks.h"

#include "format/block.h"
#include "read/trace_private.h"

bool read_late_frames(struct trace *trace, struct bytes *body)
{
	while (bytes_left(body)) {
		const uint32_t number = bytes_below(body, MAX_LATE_FRAMES);
		const uint32_t function = bytes_below(body, MAX_FUNCTIONS);

		if (function && !map_set(&trace->late_frames, number, function))
			return false;
	}
	return true;
}

void stack_reader_free(struct stack_reader *reader)
{
	buffer_free(&reader->body);
	free(reader->stored.frames.items);
	free(reader->sample.frames.items);
}

static bool open_block(struct stack_reader *reader)
{
	const struct trace_task *task = &reader->trace->tasks.items[reader->task];

	while (reader->next_block < task->stack_blocks.count) {
		struct chunk *block = &task->stack_blocks.items[reader->next_block++];

		/* A file that was copied within the trace has the same blocks again. */
		if (reader->next_block > 1 && block->header.sequence == block[-1].header.sequence)
			continue;
		if (block->header.first_time < reader->stored.time ||
		    block->header.unpacked_size > MAX_SAMPLES_SIZE ||
		    !block_unpack_body(reader->trace->files.items[block->file].descriptor,
		                       block->offset, &block->header, &reader->body)) {
			block->is_damaged = true;
			continue;
		}
		reader->rest = bytes_of(reader->body.data, reader->body.size);
		reader->stored.time = block->header.first_time;
		reader->stored.frames.count = 0;
		return true;
	}
	return false;
}

static bool decode_sample(struct stack_reader *reader)
{
	struct chunk *block = &reader->trace->tasks.items[reader->task]
	                               .stack_blocks.items[reader->next_block - 1];
	struct stack_sample *stored = &reader->stored;
	struct bytes *rest = &reader->rest;
	const uint64_t step = bytes_varint(rest);

	if (step >> 1 > block->header.last_time - stored->time)
		bytes_fail(rest);
	stored->frames.count = bytes_below(rest, stored->frames.count + 1);
	for (size_t count = bytes_below(rest, MAX_SAMPLED_DEPTH - stored->frames.count + 1); count;
	     count--)
		stored->frames.items[stored->frames.count++] = bytes_below(rest, UINT32_MAX);
	if (rest->failed) {
		block->is_damaged = true;
		return false;
	}
	stored->time += step >> 1;
	stored->is_in_jit_code = step & 1;
	return true;
}

static void name_frames(const struct trace *trace, const struct stack_sample *stored,
                        struct stack_sample *sample)
{
	sample->time = stored->time;
	sample->is_in_jit_code = stored->is_in_jit_code;
	sample->frames.count = 0;
	FOR_EACH(frame, &stored->frames) {
		const uint64_t function =
			*frame & 1 ? map_get(&trace->late_frames, *frame >> 1) : *frame >> 1;

		if (*frame == UNRECORDED_FRAME || (function && function < trace->functions.count))
			sample->frames.items[sample->frames.count++] = (uint32_t)function;
	}
}

bool read_stack_sample(struct stack_reader *reader)
{
	reader->is_out_of_memory = !ARRAY_RESERVE(&reader->stored.frames, MAX_SAMPLED_DEPTH) ||
	                           !ARRAY_RESERVE(&reader->sample.frames, MAX_SAMPLED_DEPTH);
	while (!reader->is_out_of_memory && (bytes_left(&reader->rest) || open_block(reader))) {
		if (!decode_sample(reader) ||
		    trace_dropped_within(reader->trace, reader->stored.time, reader->stored.time))
			continue;
		name_frames(reader->trace, &reader->stored, &reader->sample);
		return true;
	}
	return false;
}
