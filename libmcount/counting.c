#include "counting.h"

#include "sites.h"
#include "thread.h"

static void count_after_claim(struct thread *thread, uint32_t id)
{
	uint64_t mask = block_signals();
	const struct producer *producer = current_producer();

	if (producer) {
		uint64_t *counters = ring_counters(producer->ring, producer->mask + 1);

		INCREMENT(counters[id]);
		if (!thread->guests)
			thread->counters = (uintptr_t)counters + generation;
	} else {
		count_loss(LOSS_NO_RING);
	}
	restore_signals(mask);
}

void count_call(const struct site *site)
{
	struct thread *thread = this_thread();
	uintptr_t counters = LOAD(thread->counters);

	if (counters && owns_current_ring(thread))
		INCREMENT(((uint64_t *)(counters - generation))[site->function->id]);
	else
		count_after_claim(thread, site->function->id);

	/* Only now has a forked child let go of its parent's counters. */
	const struct module *module = module_at((uintptr_t)site);
	uint64_t *permit = module ? &module_permits(module)[module->plan->functions.count] : NULL;
	if (permit && LOAD(*permit) != -generation && owns_current_ring(thread))
		grant_permit(site, permit);
}
