/* Writing events to the calling thread's ring from C. */
#pragma once

#include "protocol/event.h"
#include "thread.h"

bool ring_try_append(const struct ring_event *events, size_t bytes, uint64_t expected_head);
bool ring_try_swap(const struct ring_event *events, size_t bytes, uint64_t expected_head);
void emit_slowly(struct ring_event *events, size_t count);

/* Between two positions that are in the same lap. */
void make_vacant(const struct producer *producer, uint64_t from, uint64_t to);

/* Stamps the first event with the time and appends them all, as one step that no signal can split.
 */
static inline void emit(struct ring_event *events, size_t count)
{
	struct producer *own = &this_thread()->own;

	if (own->key && owns_current_ring(this_thread())) {
		/* The head is read before the clock, so times never run backwards within a ring. */
		uint64_t head = LOAD(own->ring->head);

		ring_event_stamp(events, read_ticks());
		if ((swaps_events_in(own) ? ring_try_swap
		                          : ring_try_append)(events, count * sizeof(*events), head))
			return;
	}
	emit_slowly(events, count);
}

static inline void emit_one(uintptr_t sp, uint32_t tag)
{
	struct ring_event event = unstamped_event(sp, tag);

	emit(&event, 1);
}

static inline void emit_note(enum ring_note note, uintptr_t value)
{
	emit_one(value, note_tag(note));
}
