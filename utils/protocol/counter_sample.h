/* What the read= action reads around a call, as it passes through a mailbox and a ring. */
#pragma once

#include "protocol/event.h"

enum counter_kind {
	COUNTER_MEMORY,
	COUNTER_FAULTS, /* major, minor */
	COUNTER_CYCLES, /* from here on: hardware counters */
	COUNTER_CACHE,
	COUNTER_BRANCHES,
	COUNTER_KINDS
};

enum {
	MAX_NUMBERS_READ = 3
};

struct raw_counter_sample {
	uint64_t kinds; /* a bit for each that could be read */
	uint64_t numbers[COUNTER_KINDS][MAX_NUMBERS_READ];
};

_Static_assert(sizeof(struct raw_counter_sample) == COUNTER_WORDS * sizeof(uint64_t),
               "a note's size");
