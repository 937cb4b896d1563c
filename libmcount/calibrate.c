/* An empty function is called through the real hooks, which meanwhile write to a ring of ours. */
#include "calibrate.h"

#include "emit.h"
#include "hooks.h"

enum {
	ROUNDS = 8,
	SCRATCH_SIZE = RING_HEADER_SIZE + MIN_RING_SIZE
};

static const struct plan_function nothing = { .id = 1 };

static struct hook_cost run_round(struct ring *scratch, struct site sites[2])
{
	const struct ring_event *events = (const void *)((char *)scratch + RING_HEADER_SIZE);
	uint64_t inside = 0, outside = 0;

	scratch->head_word = 0;
	make_vacant(&this_thread()->own, 0, 2 * (HOOK_COST_CALLS + 1) * sizeof(*events));
	for (int call = 0; call <= HOOK_COST_CALLS; call++)
		hooked_nothing(&sites[0], &sites[1]);
	for (const struct ring_event *entry = events; entry < events + 2L * HOOK_COST_CALLS;
	     entry += 2) {
		inside += (ring_event_ticks(entry + 1) - ring_event_ticks(entry)) & LOW_48_BITS;
		outside +=
			(ring_event_ticks(entry + 2) - ring_event_ticks(entry + 1)) & LOW_48_BITS;
	}
	return (struct hook_cost){ (uint32_t)inside, (uint32_t)outside };
}

static struct hook_cost cheapest_round(struct ring *scratch)
{
	struct site sites[] = {
		{ (uintptr_t)unsettled_hook, .function = &nothing, .kind = SITE_ENTRY },
		{ (uintptr_t)unsettled_hook, .function = &nothing, .kind = SITE_EXIT },
	};
	struct hook_cost best = run_round(scratch, sites);

	for (int round = 1; round < ROUNDS; round++) {
		struct hook_cost cost = run_round(scratch, sites);

		if (cost.inside + cost.outside < best.inside + best.outside)
			best = cost;
	}
	return best;
}

void measure_hook_cost(void)
{
	if (!session.active || session.arena->hook_cost.outside)
		return;

	uint64_t mask = block_signals();
	struct producer *producer = current_producer();
	struct ring *scratch = producer ? map_memory(SCRATCH_SIZE) : NULL;
	if (scratch) {
		const struct producer real = *producer;
		const uint32_t filters = session.settings.filters_on_entry;
		const uintptr_t ordered_top = this_thread()->ordered_top;

		this_thread()->ordered_top = 0;
		scratch->owner.tid = real.tid;
		producer->ring = scratch;
		producer->mask = producer->limit = MIN_RING_SIZE - 1;
		/* A static program will have the quick path once its libc has started. */
		producer->key = session.is_injected && !real.key && !session.avoids_counter
		                        ? ~real.process
		                        : real.key;
		session.settings.filters_on_entry = false;
		session.arena->hook_cost = cheapest_round(scratch);
		session.settings.filters_on_entry = filters;
		*producer = real;
		this_thread()->ordered_top = ordered_top;
		unmap_memory(scratch, SCRATCH_SIZE);
	}
	restore_signals(mask);
}
