#include "consume/heap_notes.h"

#include <errno.h>

static bool make_room(struct consumer *consumer, uint64_t ticks, uint64_t time)
{
	struct trace_writer *trace = consumer->shared->planner->trace;

	if (consumer->heap.body.size >= USUAL_HEAP_BLOCK_SIZE)
		flush_heap(&consumer->heap, trace, &consumer->record);
	if (begin_heap_block(&consumer->heap, ticks, time))
		return true;
	trace->error = ENOMEM;
	return false;
}

/* The reader checks the frames' ids. */
static bool take_allocation(struct drain *drain, uint64_t ticks, uint64_t address)
{
	struct heap_writer *writer = &drain->consumer->heap;

	if (!read_payload(drain, &drain->consumer->tail))
		return false;

	struct bytes words = drain->payload.words;
	const uint64_t size = bytes_fixed(&words, sizeof(size));
	uint32_t kept = drain->payload.result_parts;

	/* The stack that it builds on may have been lost with events that were scribbled on. */
	if (kept > writer->depth)
		kept = NO_HEAP_STACK;
	else if (kept + bytes_left(&words) / sizeof(uint64_t) > MAX_HEAP_FRAMES)
		return false;
	write_heap_event(writer, HEAP_ALLOCATED, ticks, address);
	write_heap_stack(writer, size, kept, words);
	return true;
}

bool take_heap_notes(struct drain *drain, const struct run *run, uint64_t end)
{
	struct consumer *consumer = drain->consumer;
	struct heap_writer *writer = &consumer->heap;
	bool is_sound = true;

	while (is_sound && consumer->tail < end) {
		const uint8_t *event = drain->events + (consumer->tail & drain->mask);
		const uint32_t tag = tag_at(event);
		const uint64_t word = load_word(event), time = clock_time_of(&run->clock, word);
		/* Threads are put in order by ticks, since their conversion shifts a little. */
		const uint64_t ticks =
			run->clock.anchor.ticks +
			(uint64_t)((int64_t)((word - run->clock.anchor.ticks) << 16) >> 16);

		if (!is_heap_note(tag) || time > run->until)
			break;
		if (UNLIKELY(!writer->body.size || !heap_writer_has_room(writer)) &&
		    !make_room(consumer, ticks, time))
			return false;
		consumer->tail += RING_EVENT_SIZE;
		writer->last_time = MAX(writer->last_time, time);
		if (tag_id(tag) == NOTE_HEAP + HEAP_ALLOCATED)
			is_sound = take_allocation(drain, ticks, sp_at(event));
		else
			write_heap_event(writer, tag_id(tag) - NOTE_HEAP, ticks, sp_at(event));
	}
	consumer->nest.time = MAX(consumer->nest.time, writer->last_time);
	return is_sound;
}

void note_heap_loss(struct consumer *consumer)
{
	struct heap_writer *writer = &consumer->heap;

	if (!consumer->shared->planner->settings.records_heap)
		return;
	writer->depth = 0;
	if (make_room(consumer, writer->ticks, consumer->nest.time))
		write_heap_event(writer, HEAP_MISSED, writer->ticks, writer->address);
}
