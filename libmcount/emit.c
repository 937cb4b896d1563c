#include "emit.h"

static bool has_room(const struct producer *producer, size_t bytes)
{
	uint64_t unread = LOAD(producer->ring->head) -
	                  __atomic_load_n(&producer->ring->tail, __ATOMIC_SEQ_CST);

	return unread <= producer->mask + 1 - bytes;
}

static void append(struct producer *producer, struct ring_event *events, size_t count)
{
	struct ring *ring = producer->ring;
	uint64_t head = ring->head & -(uint64_t)sizeof(*events);

	ring_event_stamp(events, read_ticks());
	for (size_t i = 0; i < count; i++, head += sizeof(*events))
		*(struct ring_event *)((char *)ring + RING_HEADER_SIZE + (head & producer->mask)) =
			events[i];
	STORE(ring->head, head);
}

/* The quick paths come back here at each quarter of the ring, to wake the recorder. */
static void renew_limit(struct producer *producer)
{
	uint64_t capacity = producer->mask + 1;
	uint64_t head = producer->ring->head, tail = LOAD(producer->ring->tail);

	producer->limit = head - tail < capacity * 3 / 4 ? head + capacity / 4 : tail + capacity;
	if (head - tail >= capacity / 8)
		wake_recorder();
}

static void wait_for_room(const struct producer *producer, size_t bytes)
{
	uint32_t *waiting = &producer->ring->waiting;

	__atomic_store_n(waiting, 1, __ATOMIC_SEQ_CST);
	wake_recorder();
	if (!has_room(producer, bytes) && recorder_is_alive())
		futex_nap(waiting, 1);
}

void emit_slowly(struct ring_event *events, size_t count)
{
	size_t bytes = (count + 1) * sizeof(*events);
	struct ring_event waited = { .tag = TAG_NOTE | NOTE_WAITED << TAG_ID_SHIFT };

	while (session.active) {
		uint64_t mask = block_signals();
		struct producer *producer = current_producer();
		bool fits = producer && has_room(producer, bytes);

		if (fits) {
			if (waited.sp_and_ticks)
				append(producer, &waited, 1);
			append(producer, events, count);
			renew_limit(producer);
		}
		restore_signals(mask);
		if (!producer)
			count_loss(LOSS_NO_RING);
		if (fits || !producer)
			return;
		if (!waited.sp_and_ticks)
			waited.sp_and_ticks = read_ticks() & LOW_48_BITS;
		wait_for_room(producer, bytes);
	}
	this_thread()->own.key = 0;
}
