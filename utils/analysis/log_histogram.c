#include "analysis/log_histogram.h"

enum {
	STEPS = 1 << STEP_BITS
};

void log_histogram_free(struct log_histogram *times)
{
	free(times->counts);
	*times = (struct log_histogram){ 0 };
}

bool log_histogram_cover(struct log_histogram *times, uint32_t step)
{
	struct log_histogram old = *times;
	uint32_t first = step - step % STEPS, end = first + STEPS;

	if (step - old.first < old.size)
		return true;
	if (old.size) {
		first = MIN(first, old.first);
		end = MAX(end, old.first + old.size);
	}

	uint64_t *counts = calloc(end - first, sizeof(*counts));
	if (!counts)
		return false;
	if (old.size)
		memcpy(counts + (old.first - first), old.counts, old.size * sizeof(*counts));
	free(old.counts);
	*times = (struct log_histogram){ counts, first, end - first };
	return true;
}

bool log_histogram_merge(struct log_histogram *into, const struct log_histogram *from)
{
	for (uint32_t i = 0; i < from->size; i++) {
		if (!log_histogram_cover(into, from->first + i))
			return false;
		into->counts[from->first + i - into->first] += from->counts[i];
	}
	return true;
}

static uint64_t middle_of(uint32_t step)
{
	unsigned shift = MAX(step >> STEP_BITS, 1) - 1;

	return ((uint64_t)(step - (shift << STEP_BITS)) << shift) + (1ULL << shift) / 2;
}

uint64_t log_histogram_percentile(const struct log_histogram *times, unsigned percent)
{
	uint64_t count = 0, seen = 0;

	for (uint32_t i = 0; i < times->size; i++)
		count += times->counts[i];
	for (uint32_t i = 0; i < times->size; i++)
		if ((seen += times->counts[i]) * 100 >= count * percent)
			return middle_of(times->first + i);
	return 0;
}
