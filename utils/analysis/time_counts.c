#include "analysis/time_counts.h"

enum {
	STEPS = 1 << STEP_BITS
};

void time_counts_free(struct time_counts *times)
{
	free(times->counts);
	*times = (struct time_counts){ 0 };
}

bool time_counts_cover(struct time_counts *times, uint32_t step)
{
	struct time_counts old = *times;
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
	*times = (struct time_counts){ counts, first, end - first };
	return true;
}

bool time_counts_merge(struct time_counts *into, const struct time_counts *from)
{
	for (uint32_t i = 0; i < from->size; i++) {
		if (!time_counts_cover(into, from->first + i))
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

uint64_t time_counts_percentile(const struct time_counts *times, unsigned percent)
{
	uint64_t count = 0, seen = 0;

	for (uint32_t i = 0; i < times->size; i++)
		count += times->counts[i];
	for (uint32_t i = 0; i < times->size; i++)
		if ((seen += times->counts[i]) * 100 >= count * percent)
			return middle_of(times->first + i);
	return 0;
}
