/* Choosing the functions that stop reading the clock: see protocol/ordering.h. */
#pragma once

#include "consume/ring_values.h"

/* The consumer has just taken these timed events, which lie in a row. */
void judge_timed_calls(struct consumer *consumer, const uint8_t *first, const uint8_t *end);

/* The thread was blocked in its innermost call. */
void judge_wait(struct consumer *consumer);

/* The thread's next events go through C, where it sees what has changed. */
static inline void summon_thread(const struct consumer *consumer)
{
	__atomic_store_n(&consumer->ring->ordered.high, 0, __ATOMIC_RELEASE);
}
