/* Writing events to the calling thread's ring from C. */
#pragma once

#include "ordering.h"
#include "protocol/gap.h"
#include "thread.h"

bool ring_try_append(const struct ring_event *events, size_t bytes, uint64_t head_word);
bool ring_try_swap(const struct ring_event *events, size_t bytes, uint64_t head_word);
void emit_slowly(struct ring_event *events, size_t count);

/* Between two positions that are in the same lap. */
void make_vacant(const struct producer *producer, uint64_t from, uint64_t to);

/* For a thread that has a key. It fails unless the ring still has this `head_word`. */
static inline bool ring_try(const struct ring_event *events, size_t count, uint64_t head_word)
{
	return (swaps_events_in(&this_thread()->own) ? ring_try_swap : ring_try_append)(
		events, count * sizeof(*events), head_word);
}

/* Stamps the first event with the time and appends them all, as one step that no signal can split.
 */
static inline void emit(struct ring_event *events, size_t count)
{
	struct thread *thread = this_thread();
	bool is_appended = false;

	if (thread->own.key && owns_current_ring(thread)) {
		/* The head is read before the clock, so times never run backwards within a ring. */
		uint64_t head = LOAD(thread->own.ring->head_word);

		if (head >> 32) {
			struct ring_event returns = returns_event((uint32_t)(head >> 32));

			head = ring_try(&returns, 1, head) ? (uint32_t)head + sizeof(returns)
			                                   : head;
		}
		ring_event_stamp(events, read_ticks());
		is_appended = !(head >> 32) && ring_try(events, count, head);
	}
	if (!is_appended)
		emit_slowly(events, count);
	/* The event that was copied for comes next. */
	if (thread->ordered_top && events->tag != note_tag(NOTE_COPIED))
		ordering_follow(events);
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
