/*
 * The generators and coroutines whose entries have been sent. One runs on a fiber of its own, or on
 * that of the coroutine that awaits it. A fiber is a number, which is soon used again.
 */
#pragma once

#include "word_map.h"

/* What a generator needs to go on, whoever resumes it. */
union generator {
	struct {
		uint64_t id : 21, fiber : 24, region : 3, traits : 8;
	};
	uint64_t word;
};

extern struct word_map live_generators; /* by their frames */

static inline union generator generator_at(const void *frame)
{
	return (union generator){ .word = word_map_get(&live_generators, (uintptr_t)frame) };
}

/* It gets a new fiber if it has none. False if there is no room. */
bool generator_add(const void *frame, union generator *generator);
void generator_remove(const void *frame);

/* Until NOTE_YIELD, the thread's calls go on that fiber. Those that are open there move to `sp`. */
void emit_resumption(uint32_t fiber, uintptr_t sp);

/* For each new recording. */
void generators_forget(void);
