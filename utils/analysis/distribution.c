/*
 * Calls are first counted in fine slots, one for each time with three significant digits. Any round
 * number is then the edge of a slot, so the bins can be chosen afterwards and are still exact.
 */
#include "analysis/distribution.h"

#include "base/parallel.h"
#include "read/cursor.h"

enum {
	SLOTS_PER_DECADE = 900,
	SLOT_COUNT = 1000 + 17 * SLOTS_PER_DECADE,
};

struct tally {
	uint64_t shortest, longest;
	uint64_t untimed_calls, adjusted_calls;
	struct {
		uint64_t calls, time;
	} slots[SLOT_COUNT];
};

struct count {
	struct names *names;
	uint32_t function;
	struct tally *tallies; /* by worker */
};

/*
 * The possible sets of bin edges within a decade, finest first: the multiples of `step`, or those
 * in `rungs`.
 */
static const struct ladder {
	unsigned step;
	unsigned rungs[6];
} ladders[] = {
	{ .step = 1 },
	{ .step = 2 },
	{ .step = 5 },
	{ .step = 10 },
	{ .step = 20 },
	{ .step = 50 },
	{ .step = 100 },
	{ .rungs = { 100, 150, 200, 300, 500, 700 } },
	{ .rungs = { 100, 200, 500 } },
	{ .rungs = { 100, 300 } },
	{ .rungs = { 100 } },
};

static size_t slot_of(uint64_t time)
{
	size_t decades = 0;

	for (; time >= 1000; time /= 10)
		decades++;
	return decades * SLOTS_PER_DECADE + time;
}

static uint64_t start_of(size_t slot)
{
	uint64_t scale = 1, start;

	for (; slot >= 1000; slot -= SLOTS_PER_DECADE)
		scale *= 10;
	return __builtin_mul_overflow(slot, scale, &start) ? UINT64_MAX : start;
}

static bool is_edge(const struct ladder *ladder, size_t slot)
{
	size_t digits = slot < 10    ? slot * 100
	                : slot < 100 ? slot * 10
	                             : 100 + (slot - 100) % SLOTS_PER_DECADE;
	bool is_rung = !slot || (ladder->step && digits % ladder->step == 0);

	for (size_t i = 0; i < COUNT_OF(ladder->rungs); i++)
		is_rung |= digits == ladder->rungs[i];
	return is_rung;
}

static bool take_batch(void *context, unsigned worker, const struct batch *batch)
{
	const struct count *count = context;
	struct tally *tally = &count->tallies[worker];

	for (const struct event *event = batch->begin; event < batch->end; event++) {
		if (namesake_of(count->names, event->function) != count->function ||
		    !ends_a_call(event))
			continue;

		size_t slot = slot_of(event->total);
		tally->slots[slot].calls++;
		tally->slots[slot].time += event->total;
		tally->untimed_calls += is_untimed_call(event);
		tally->adjusted_calls += (event->flags & CALL_TIMING) == CALL_ADJUSTED;
		tally->shortest = MIN(tally->shortest, event->total);
		tally->longest = MAX(tally->longest, event->total);
	}
	return true;
}

/* Returns false if this ladder needs more than MAX_BINS bins. */
static bool fill_bins(struct distribution *distribution, const struct tally *tallies,
                      const struct ladder *ladder)
{
	size_t slot = slot_of(distribution->shortest), last = slot_of(distribution->longest);

	while (!is_edge(ladder, slot))
		slot--;
	distribution->calls = distribution->time = 0;
	for (distribution->count = 0; slot <= last && distribution->count < MAX_BINS;) {
		struct bin *bin = &distribution->items[distribution->count++];

		*bin = (struct bin){ .from = start_of(slot) };
		do {
			for (unsigned worker = 0; worker < worker_count(); worker++) {
				bin->calls += tallies[worker].slots[slot].calls;
				bin->time += tallies[worker].slots[slot].time;
			}
		} while (!is_edge(ladder, ++slot));
		bin->to = start_of(slot);
		distribution->calls += bin->calls;
		distribution->time += bin->time;
	}
	return slot > last;
}

int measure_distribution(struct view *view, uint32_t function, struct distribution *distribution,
                         struct error *error)
{
	AUTO_FREE struct tally *tallies = calloc(worker_count(), sizeof(*tallies));
	struct count count = { view_names(view), namesake_of(view_names(view), function), tallies };

	if (!tallies)
		return fail_memory(error);
	for (unsigned worker = 0; worker < worker_count(); worker++)
		tallies[worker].shortest = UINT64_MAX;
	if (read_in_parallel(view, take_batch, &count, error) < 0)
		return -1;

	*distribution = (struct distribution){ .shortest = UINT64_MAX };
	for (unsigned worker = 0; worker < worker_count(); worker++) {
		distribution->shortest = MIN(distribution->shortest, tallies[worker].shortest);
		distribution->longest = MAX(distribution->longest, tallies[worker].longest);
		distribution->untimed_calls += tallies[worker].untimed_calls;
		distribution->adjusted_calls += tallies[worker].adjusted_calls;
	}
	if (distribution->shortest > distribution->longest)
		*distribution = (struct distribution){ 0 };
	else
		for (const struct ladder *ladder = ladders;
		     !fill_bins(distribution, tallies, ladder);)
			ladder++;
	return 0;
}
