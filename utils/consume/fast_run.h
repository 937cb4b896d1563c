/* The untimed events that are simply calls and their exits, as nearly all are. */
#pragma once

#include "consume/ring_values.h"

static inline struct untimed_event untimed_event_at(const struct drain *drain, uint64_t position)
{
	const uint8_t *place = drain->events + (position & drain->mask);
	uint64_t second = load_word(place + sizeof(uint64_t));

	return (struct untimed_event){ (uint32_t)load_word(place), 0, (uint32_t)second,
		                       (uint32_t)(second >> 32) };
}

/* The slot with this low half, on the thread's own stack. 0 stands for none. */
static inline uint64_t widen_slot(uint64_t stack_high, uint32_t low_half)
{
	return low_half ? stack_high - (uint32_t)(stack_high - low_half) : 0;
}

/*
 * Writes events from the tail on as one untimed run, and stops before any that it leaves to others.
 * The events up to the position `end` share the time up to `end_time`.
 */
void take_untimed_run(struct drain *drain, uint64_t end, uint64_t end_time);
