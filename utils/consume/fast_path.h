/* The events that are simply a call from the top frame, or its exit: nearly all. */
#pragma once

#include "consume/ring_values.h"

/* One load has it at its top. */
static inline uint64_t sp_at(const uint8_t *event)
{
	uint64_t word;

	memcpy(&word, event + offsetof(struct ring_event, tag) - sizeof(word), sizeof(word));
	return word >> 16;
}

static inline uint32_t tag_at(const uint8_t *event)
{
	return __atomic_load_n(&((const struct ring_event *)event)->tag, __ATOMIC_RELAXED);
}

static inline uint64_t time_at(const struct tick_clock *clock, const uint8_t *event)
{
	return clock_time_of(clock, load_word(event));
}

/* A stretch of a ring that does not wrap. */
struct run {
	const uint8_t *next, *end;
	struct tick_clock clock;
	uint64_t until;
	uint32_t function_count;
};

/* Moves `next` to the first event that it leaves to others, or to the end. */
void take_plain_events(struct drain *drain, struct run *run);
