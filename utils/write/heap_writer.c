#include "write/heap_writer.h"

bool begin_heap_block(struct heap_writer *writer, uint64_t ticks, uint64_t time)
{
	if (!writer->frames && !(writer->frames = calloc(MAX_HEAP_FRAMES, sizeof(uint64_t))))
		return false;
	if (!writer->body.size) {
		writer->first_ticks = writer->ticks = MAX(ticks, writer->ticks);
		writer->first_time = writer->last_time = MAX(time, writer->last_time);
		writer->address = writer->written_depth = 0;
		buffer_fill(&writer->body, 0, sizeof(struct heap_block_head));
	}
	return buffer_reserve(&writer->body, MAX_HEAP_EVENT_SIZE) && !writer->body.failed;
}

void write_heap_stack(struct heap_writer *writer, uint64_t size, uint32_t kept, struct bytes added)
{
	uint8_t *next = store_varint(writer->body.data + writer->body.size, size);
	uint32_t depth = 0;

	if (kept != NO_HEAP_STACK) {
		for (depth = kept; added.next < added.end; added.next += sizeof(uint64_t))
			memcpy(&writer->frames[depth++], added.next, sizeof(uint64_t));
		writer->depth = depth;
	}
	kept = MIN(MIN(kept, depth), writer->written_depth);
	next = store_varint(next, writer->written_depth - kept);
	next = store_varint(next, depth - kept);
	for (const uint64_t *frame = writer->frames + kept; frame < writer->frames + depth; frame++)
		next = store_varint(store_varint(next, (uint32_t)*frame), *frame >> 32);
	writer->written_depth = depth;
	writer->body.size = (size_t)(next - writer->body.data);
}

void flush_heap(struct heap_writer *writer, struct trace_writer *trace,
                const struct task_record *task)
{
	const struct heap_block_head head = { writer->first_ticks, writer->ticks,
		                              writer->gaps.size };

	if (!writer->body.size)
		return;
	memcpy(writer->body.data, &head, sizeof(head));
	buffer_put(&writer->body, writer->gaps.data, writer->gaps.size);
	writer->body.failed |= writer->gaps.failed;

	const size_t size = writer->body.size;
	write_task_block(trace, task,
	                 (struct block_header){ .kind = BLOCK_HEAP,
	                                        .sequence = writer->sequence++,
	                                        .first_time = writer->first_time,
	                                        .last_time = writer->last_time },
	                 &writer->body);
	writer->body.size = writer->gaps.size = 0;
	/* A quiet thread so holds no memory. */
	if (size < USUAL_HEAP_BLOCK_SIZE) {
		buffer_free(&writer->body);
		buffer_free(&writer->gaps);
	}
}

void heap_writer_free(struct heap_writer *writer)
{
	buffer_free(&writer->body);
	buffer_free(&writer->gaps);
	free(writer->frames);
}
