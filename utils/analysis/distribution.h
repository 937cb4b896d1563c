/*
 * A histogram of the total times of one function's calls, in a few bins whose edges are round
 * numbers.
 */
#pragma once

#include "read/view.h"

enum {
	MAX_BINS = 21
};

/* The calls that took at least `from`, and less than `to`. */
struct bin {
	uint64_t from, to;
	uint64_t calls, time;
};

struct distribution {
	struct bin items[MAX_BINS]; /* without a gap, from the shortest call to the longest */
	size_t count;
	uint64_t calls, time, shortest, longest;
	uint64_t untimed_calls, adjusted_calls;
};

/* Counts the calls of all functions that have the same name as `function`. */
int measure_distribution(struct view *view, uint32_t function, struct distribution *distribution,
                         struct error *error);
