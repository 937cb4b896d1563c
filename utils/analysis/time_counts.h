/* How many times fell in each of 32 steps per power of two: at most 15 KB, however many. */
#pragma once

#include "base/common.h"

enum {
	STEP_BITS = 5
};

/* All zero is an empty one. */
struct time_counts {
	uint64_t *counts; /* of the steps from `first` on */
	uint32_t first, size;
};

void time_counts_free(struct time_counts *times);

/* Makes room for a step. This and the next two return false when memory runs out. */
bool time_counts_cover(struct time_counts *times, uint32_t step);

static inline bool time_counts_add(struct time_counts *times, uint64_t time)
{
	unsigned shift = 63 - STEP_BITS - (unsigned)__builtin_clzll(time | 1 << STEP_BITS);
	uint32_t step = (shift << STEP_BITS) + (uint32_t)(time >> shift);

	if (UNLIKELY(step - times->first >= times->size) && !time_counts_cover(times, step))
		return false;
	times->counts[step - times->first]++;
	return true;
}

bool time_counts_merge(struct time_counts *into, const struct time_counts *from);

/* The least time that so many percent are within, to 1.6%. */
uint64_t time_counts_percentile(const struct time_counts *times, unsigned percent);
