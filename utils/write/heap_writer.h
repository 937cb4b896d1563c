/* Turns one thread's allocations and releases into blocks. */
#pragma once

#include "base/bytes.h"
#include "format/heap.h"
#include "write/writer.h"

/* All zero is an empty one. */
struct heap_writer {
	struct buffer body;
	struct buffer
		gaps; /* between the events, in ticks. Apart from them, the rest packs quickly */
	uint64_t first_ticks, ticks, address;
	uint64_t first_time, last_time; /* the caller keeps the second */
	uint32_t sequence;
	uint32_t depth;         /* of the last stack */
	uint32_t written_depth; /* how much of that the open block has */
	uint64_t *frames;
};

enum {
	MAX_HEAP_EVENT_SIZE = (6 + 2 * MAX_HEAP_FRAMES) * MAX_VARINT_SIZE
};

/* Makes room for one event at this time. False when memory runs out. */
bool begin_heap_block(struct heap_writer *writer, uint64_t ticks, uint64_t time);

static inline bool heap_writer_has_room(const struct heap_writer *writer)
{
	return writer->body.capacity - writer->body.size > MAX_HEAP_EVENT_SIZE &&
	       writer->body.size < USUAL_HEAP_BLOCK_SIZE;
}

static inline void write_heap_event(struct heap_writer *writer, enum heap_op op, uint64_t ticks,
                                    uint64_t address)
{
	uint8_t *next = writer->body.data + writer->body.size;

	ticks = MAX(ticks, writer->ticks);
	*next++ = (uint8_t)op;
	buffer_put_varint(&writer->gaps, ticks - writer->ticks);
	next = store_varint(next, zigzag((int64_t)(address - writer->address)));
	writer->body.size = (size_t)(next - writer->body.data);
	writer->ticks = ticks;
	writer->address = address;
}

/* Follows an event of HEAP_ALLOCATED. `kept` is at most `depth`, or NO_HEAP_STACK. */
void write_heap_stack(struct heap_writer *writer, uint64_t size, uint32_t kept, struct bytes added);

void flush_heap(struct heap_writer *writer, struct trace_writer *trace,
                const struct task_record *task);
void heap_writer_free(struct heap_writer *writer);
