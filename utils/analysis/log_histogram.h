/*
 * A histogram of times with 32 steps for each power of two. It takes at most 15 KB, however many
 * times it counts.
 */
#pragma once

#include "base/common.h"

enum {
	STEP_BITS = 5
};

/* A zeroed histogram is empty. */
struct log_histogram {
	uint64_t *counts; /* of the steps from `first` on */
	uint32_t first, size;
};

void log_histogram_free(struct log_histogram *times);

/*
 * Makes room for a step. The functions that add to a histogram return false when memory runs out.
 */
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

/* The time that `percent` of the times do not exceed, accurate to 1.6%. */
uint64_t log_histogram_percentile(const struct log_histogram *times, unsigned percent);
