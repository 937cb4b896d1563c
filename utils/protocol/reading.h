/* What the read= action reads around a call, as it passes through a mailbox and a ring. */
#pragma once

#include "protocol/event.h"

enum reading_kind {
	READING_MEMORY,
	READING_FAULTS, /* major, minor */
	READING_CYCLES, /* from here on: hardware counters */
	READING_CACHE,
	READING_BRANCHES,
	READING_KINDS
};

enum {
	MAX_NUMBERS_READ = 3
};

struct raw_reading {
	uint64_t kinds; /* a bit for each that could be read */
	uint64_t numbers[READING_KINDS][MAX_NUMBERS_READ];
};

_Static_assert(sizeof(struct raw_reading) == READING_WORDS * sizeof(uint64_t), "a note's size");
