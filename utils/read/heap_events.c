#include "read/heap_events.h"

#include <inttypes.h>

#include "base/bytes.h"
#include "base/units.h"
#include "format/block.h"
#include "read/merged/members.h"
#include "read/trace_private.h"

/* Threads are merged by ticks. Times, which say when a task is due, are off by far less. */
#define TIME_SLACK MILLISECOND

struct heap_stream {
	const struct chunk *block, *next_block, *end;
	struct buffer unpacked;
	struct bytes rest, gaps;
	uint64_t first_ticks, ticks;
	double time_per_tick;
	uint32_t depth;
	struct heap_event event; /* the next; an allocation's stack is yet to be read */
};

struct heap_reader {
	struct trace *trace;
	ARRAY(struct heap_stream) streams;   /* by the time of their first block */
	ARRAY(struct heap_stream *) running; /* a heap, by ticks */
	uint64_t frames[MAX_HEAP_FRAMES];
	bool failed;
};

bool trace_has_heap(const struct trace *trace)
{
	return *trace_info(trace, HEAP_FACT) && !trace_members(trace)->count;
}

int check_has_heap(const struct trace *trace, struct error *error)
{
	if (check_one_trace(trace, "--heap", error) < 0)
		return -1;
	return trace_has_heap(trace)
	               ? 0
	               : fail(error, "%s has no allocations; 'tracery record --heap' records them",
	                      trace->path);
}

static void note_damage(struct heap_reader *reader, struct heap_stream *stream)
{
	struct trace *trace = reader->trace;
	struct chunk *block = (struct chunk *)stream->block;

	if (!block->is_damaged)
		reader->failed |=
			!trace_warn(trace,
		                    "%s/%s is damaged at byte %" PRIu64
		                    ": thread %d lost some of its allocations and releases",
		                    trace->path, trace->files.items[block->file].name,
		                    block->offset, block->header.tid);
	block->is_damaged = true;
	stream->rest = (struct bytes){ 0 };
	stream->event.op = HEAP_MISSED;
}

/* Returns false if events are missing before it, or in it. */
static bool open_block(struct heap_reader *reader, struct heap_stream *stream)
{
	const uint32_t expected = stream->block ? stream->block->header.sequence + 1 : 0;
	const struct chunk *block = stream->block = stream->next_block++;
	const struct block_header *header = &block->header;
	const bool is_sound = MAX(header->size, header->unpacked_size) <= MAX_HEAP_BLOCK_SIZE &&
	                      block_unpack_body(reader->trace->files.items[block->file].descriptor,
	                                        block->offset, header, &stream->unpacked);

	while (stream->next_block < stream->end &&
	       stream->next_block->header.sequence == header->sequence)
		stream->next_block++;

	struct bytes body = bytes_of(stream->unpacked.data, is_sound ? stream->unpacked.size : 0);
	const uint64_t first = bytes_fixed(&body, sizeof(first)),
		       last = bytes_fixed(&body, sizeof(last)),
		       gaps_size = bytes_fixed(&body, sizeof(gaps_size));
	stream->rest = bytes_take(&body, bytes_left(&body) - gaps_size);
	stream->gaps = body;
	stream->event.time = header->first_time;
	stream->event.address = stream->depth = 0;
	if (body.failed) {
		note_damage(reader, stream);
		return false;
	}
	stream->first_ticks = stream->ticks = first;
	stream->time_per_tick = last > first ? (double)(header->last_time - header->first_time) /
	                                               (double)(last - first)
	                                     : 0;
	return header->sequence == expected;
}

static inline void advance(struct heap_reader *reader, struct heap_stream *stream)
{
	struct heap_event *event = &stream->event;
	struct bytes *rest = &stream->rest;

	while (UNLIKELY(!bytes_left(rest))) {
		event->op = stream->next_block == stream->end ? HEAP_OPS : HEAP_MISSED;
		if (event->op == HEAP_OPS || !open_block(reader, stream))
			return;
	}
	event->op = bytes_below(rest, HEAP_OPS);
	stream->ticks += bytes_varint(&stream->gaps);
	event->address += (uint64_t)bytes_signed(rest);

	const struct block_header *header = &stream->block->header;
	const double elapsed =
		(double)(stream->ticks - stream->first_ticks) * stream->time_per_tick;
	event->time = elapsed < (double)(header->last_time - header->first_time)
	                      ? header->first_time + (uint64_t)elapsed
	                      : header->last_time;
	if (UNLIKELY(rest->failed || stream->gaps.failed))
		note_damage(reader, stream);
}

/* A function that the trace has lost the record of counts as unknown code. */
static void read_stack(struct heap_reader *reader, struct heap_stream *stream)
{
	struct heap_event *event = &stream->event;
	struct bytes *rest = &stream->rest;

	event->size = bytes_varint(rest);
	event->kept = stream->depth - bytes_below(rest, stream->depth + 1);
	event->added = bytes_below(rest, MAX_HEAP_FRAMES - event->kept + 1);
	event->frames = reader->frames;
	for (uint32_t i = 0; i < event->added; i++) {
		const uint64_t function = bytes_varint(rest);
		const uint32_t offset = bytes_below(rest, 1ULL << 32);

		reader->frames[i] = function < reader->trace->functions.count
		                            ? frame_word((uint32_t)function, offset)
		                            : 0;
	}
	stream->depth = event->kept + event->added;
	if (UNLIKELY(rest->failed || event->size >> 48))
		note_damage(reader, stream);
}

static void sift_down(struct heap_reader *reader)
{
	struct heap_stream **heap = reader->running.items, *moved = heap[0];
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < reader->running.count; at = child) {
		child += child + 1 < reader->running.count &&
		         heap[child + 1]->ticks < heap[child]->ticks;
		if (moved->ticks <= heap[child]->ticks)
			break;
		heap[at] = heap[child];
	}
	heap[at] = moved;
}

static void begin_stream(struct heap_reader *reader, struct heap_stream *stream)
{
	struct heap_stream **heap = reader->running.items;
	size_t at = reader->running.count++;

	advance(reader, stream);
	for (; at && heap[(at - 1) / 2]->ticks > stream->ticks; at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = stream;
}

static int by_first_time(const void *left, const void *right)
{
	return COMPARE(((const struct heap_stream *)left)->next_block->header.first_time,
	               ((const struct heap_stream *)right)->next_block->header.first_time);
}

static bool list_streams(struct heap_reader *reader)
{
	FOR_EACH(task, &reader->trace->tasks) {
		const struct chunk *blocks = task->heap_blocks.items;

		if (task->heap_blocks.count &&
		    !ARRAY_PUSH(
			    &reader->streams,
			    (struct heap_stream){
				    .next_block = blocks,
				    .end = blocks + task->heap_blocks.count,
				    .event.task = (uint32_t)(task - reader->trace->tasks.items) }))
			return false;
	}
	ARRAY_SORT(&reader->streams, by_first_time);
	return ARRAY_RESERVE(&reader->running, reader->streams.count);
}

bool read_heap_events(struct trace *trace,
                      bool (*take)(void *context, const struct heap_event *event), void *context)
{
	struct heap_reader reader = { .trace = trace };
	size_t begun = 0;

	reader.failed = !list_streams(&reader);
	while (!reader.failed && (reader.running.count || begun < reader.streams.count)) {
		if (begun < reader.streams.count &&
		    (!reader.running.count ||
		     reader.streams.items[begun].next_block->header.first_time <=
		             reader.running.items[0]->event.time + TIME_SLACK)) {
			begin_stream(&reader, &reader.streams.items[begun++]);
			continue;
		}

		struct heap_stream *stream = reader.running.items[0];
		if (stream->event.op == HEAP_ALLOCATED)
			read_stack(&reader, stream);
		reader.failed |= !take(context, &stream->event);
		if (stream->event.op == HEAP_OPS) {
			buffer_free(&stream->unpacked);
			reader.running.items[0] = reader.running.items[--reader.running.count];
		} else {
			advance(&reader, stream);
		}
		sift_down(&reader);
	}
	FOR_EACH(stream, &reader.streams)
		buffer_free(&stream->unpacked);
	free(reader.streams.items);
	free(reader.running.items);
	return !reader.failed;
}
