/* Closing a gap: by its thread once the ring has room again, or by the recorder if it never does.
 */
#pragma once

#include "protocol/arena.h"

/* The event for the ordered exits that no entry has taken along. */
static inline struct ring_event returns_event(uint32_t returned)
{
	return (struct ring_event){ .ticks_and_sp = returned, .tag = TAG_UNTIMED };
}

/* `mask` is the ring's capacity less one. There must be room for one more event. */
static inline void ring_append(struct ring *ring, uint64_t mask, const struct ring_event *events,
                               size_t count)
{
	struct ring_event *slots = (struct ring_event *)((char *)ring + RING_HEADER_SIZE);
	uint32_t position = ring->head / sizeof(*events);

	mask /= sizeof(*events);
	if (ring->returned)
		slots[position++ & mask] = returns_event(ring->returned);
	for (size_t i = 0; i < count; i++)
		slots[position++ & mask] = events[i];
	__atomic_store_n(&ring->head_word, (uint32_t)(position * sizeof(*events)),
	                 __ATOMIC_RELEASE);
}

static inline void ring_append_note(struct ring *ring, uint64_t mask, enum ring_note note,
                                    uint64_t value, uint64_t ticks)
{
	struct ring_event event = unstamped_event(value, note_tag(note));

	ring_event_stamp(&event, ticks);
	ring_append(ring, mask, &event, 1);
}

/* The exits that were kept come before the gap, and the entries after it. */
static inline void ring_close_gap(struct ring *ring, uint64_t mask)
{
	struct gap *gap = &ring->gap;
	uint32_t count = gap->slot_count < GAP_SLOTS ? gap->slot_count : GAP_SLOTS;
	uint32_t exits =
		gap->open_count && gap->open_starts[0] < count ? gap->open_starts[0] : count;
	uint64_t end = exits < count ? ring_event_ticks(&gap->slots[exits]) : gap->last_ticks;

	ring_append(ring, mask, gap->slots, exits);
	if (gap->lost_sp)
		ring_append_note(ring, mask, NOTE_DROPPED_SP, gap->lost_sp, end);
	if (gap->event_count > gap->kept_count)
		ring_append_note(ring, mask, NOTE_DROPPED_COUNT, gap->event_count - gap->kept_count,
		                 end);
	ring_append(ring, mask, gap->slots + exits, count - exits);
	__builtin_memset(gap, 0, offsetof(struct gap, open_starts));
}
