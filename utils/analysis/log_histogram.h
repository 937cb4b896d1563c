/* How many times fell in each of 32 steps per power of two: at most 15 KB, however many. */
#pragma once

#include "base/common.h"

enum {
	STEP_BITS = 5
};

/* All zero is an empty one. */
struct log_histogram {
	uint64_t *counts; /* of the steps from `first` on */
	uint32_t first, size;
};

void log_histogram_free(struct log_histogram *times);

/* Makes room for a step. This and the next two return false when memory runs out. */
bool log_histogram_cover(struct log_histogram *times, uint32_t step);

static inline bool log_histogram_add(struct log_histogram *times, uint64_t time)
{
	unsigned shift = 63 - STEP_BITS - (unsigned)__builtin_clzll(time | 1 << STEP_BITS);
	uint32_t step = (shift << STEP_BITS) + (uint32_t)(time >> shift);

	if (UNLIKELY(step - times->first >= times->size) && !log_histogram_cover(times, step))
		return false;
	times->counts[step - times->first]++;
	return true;
}

bool log_histogram_merge(struct log_histogram *into, const struct log_histogram *from);

/* The least time that so many percent are within, to 1.6%. */
uint64_t log_histogram_percentile(const struct log_histogram *times, unsigned percent);
