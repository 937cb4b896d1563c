#include "emit.h"

#include "gap.h"

enum {
	MAX_MADE_VACANT = 64 << 10 /* bytes at a time, so that no call seems slow for it */
		,
	SPARE_SLOTS = 2, /* for pending exits, and for the note of a wait */
};

/* Only the slow path lets the head wrap. */
#define LAST_POSITION ((1ULL << 32) - RING_EVENT_SIZE)

static uint64_t *word_at(struct ring *ring, uint64_t offset)
{
	return (uint64_t *)((char *)ring + RING_HEADER_SIZE + offset);
}

bool ring_try_swap(const struct ring_event *events, size_t bytes, uint64_t head_word)
{
	const uint64_t head = (uint32_t)head_word;
	const struct producer *own = &this_thread()->own;
	struct ring *ring = LOAD(own->ring);
	uint64_t *place = word_at(ring, head & LOAD(own->mask));

	/* The mask and the limit must be those of this ring and this head, whatever a handler did.
	 */
	if (head + bytes > LOAD(own->limit) || ring != LOAD(own->ring) ||
	    head_word != LOAD(ring->head_word))
		return false;
	for (size_t i = 0; i < bytes / sizeof(*place); i++)
		if (!SWAP_IF(place[i], VACANT, ((const uint64_t *)events)[i]))
			return false;
	return SWAP_IF(ring->head_word, head_word, head + bytes);
}

void make_vacant(const struct producer *producer, uint64_t from, uint64_t to)
{
	uint64_t *words = word_at(producer->ring, from & producer->mask);

	for (uint64_t i = 0; from < to && i < (to - from) / sizeof(*words); i++)
		words[i] = VACANT;
}

static bool has_room(const struct producer *producer, size_t bytes)
{
	uint32_t unread = LOAD(producer->ring->head) -
	                  __atomic_load_n(&producer->ring->tail, __ATOMIC_SEQ_CST);

	return unread <= producer->mask + 1 - bytes;
}

/* The quick paths come back here at each quarter of the ring, to wake the recorder. */
static void renew_limit(struct producer *producer)
{
	uint64_t capacity = producer->mask + 1;
	uint64_t head = producer->ring->head;
	uint64_t unread = (uint32_t)(head - LOAD(producer->ring->tail));
	uint64_t quarter_end = (head | (capacity / 4 - 1)) + 1;
	uint64_t limit = lesser(lesser(quarter_end, head - unread + capacity), LAST_POSITION);

	if (swaps_events_in(producer)) {
		limit = lesser(limit, (head | (MAX_MADE_VACANT - 1)) + 1);
		make_vacant(producer, producer->limit - head <= capacity ? producer->limit : head,
		            limit);
	}
	producer->limit = limit;
	producer->ring->ordered.limit = 0;
	end_rest();
	if (unread >= capacity / (LOAD(session.arena->doorbell) == DOORBELL_DOZING ? 2 : 8))
		wake_recorder();
}

static void wait_for_room(const struct producer *producer, size_t bytes, struct vigil *vigil)
{
	uint32_t *waiting = &producer->ring->waiting;

	__atomic_store_n(waiting, 1, __ATOMIC_SEQ_CST);
	call_recorder();
	if (!has_room(producer, bytes))
		await_recorder(vigil, waiting, 1);
}

static bool is_wait_note(uint32_t tag)
{
	return (tag & TAG_KIND_MASK) == TAG_NOTE && tag_id(tag) >= NOTE_CALL_BEGINS &&
	       tag_id(tag) <= NOTE_FILE_NAME;
}

/* Once it has begun to drop, it goes on until half of the ring is free: so there are few gaps. */
static bool drop_if_full(struct producer *producer, const struct ring_event *events, size_t count)
{
	struct gap *gap = &producer->ring->gap;

	if (!(session.settings.never_waits || gap->event_count || recorder_is_away()) ||
	    (has_room(producer, gap->event_count ? producer->mask / 2
	                                         : (count + SPARE_SLOTS) * sizeof(*events)) &&
	     !gap_is_busy(gap)))
		return false;
	STORE(producer->limit, 0);
	producer->ring->ordered = (struct ordered_range){ .low = UINT64_MAX };
	gap_take(gap, events, count);
	/* No view shows the notes of a wait as events, so they count only to open a gap. */
	if (!(gap->event_count && is_wait_note(events->tag)) && INCREMENT(gap->event_count) == 1)
		call_recorder();
	recorder_is_alive();
	return true;
}

void emit_slowly(struct ring_event *events, size_t count)
{
	size_t bytes = (count + SPARE_SLOTS) * sizeof(*events);
	struct thread *thread = this_thread();
	uint64_t waited_since = 0;
	struct vigil vigil = { 0 };

	/* Dropping must not cost the system calls below. */
	if (session.active && !thread->guests && owns_current_ring(thread) &&
	    drop_if_full(&thread->own, events, count))
		return;
	while (session.active) {
		uint64_t mask = block_signals();
		struct producer *producer = current_producer();
		bool is_dropped = producer && drop_if_full(producer, events, count);
		bool fits = producer && !is_dropped && has_room(producer, bytes);

		if (fits) {
			if (producer->ring->gap.event_count)
				ring_close_gap(producer->ring, producer->mask);
			if (waited_since)
				ring_append_note(producer->ring, producer->mask, NOTE_WAITED,
				                 waited_since, read_ticks());
			ring_event_stamp(events, read_ticks());
			ring_append(producer->ring, producer->mask, events, count);
			renew_limit(producer);
		}
		restore_signals(mask);
		if (!producer)
			count_loss(LOSS_NO_RING);
		if (fits || is_dropped || !producer)
			return;
		if (!waited_since)
			waited_since = read_ticks() & LOW_48_BITS;
		wait_for_room(producer, bytes, &vigil);
	}
	close_quick_paths(thread);
}
