#include "counting.h"

#include "sites.h"
#include "thread.h"

static void count_after_claim(struct thread *thread, uint32_t number)
{
	uint64_t mask = block_signals();
	const struct producer *producer = current_producer();

	if (producer) {
		uint64_t *counters = ring_counters(producer->ring, producer->mask + 1);

		INCREMENT(counters[number]);
		if (!thread->guests)
			thread->counters = (uintptr_t)counters + generation;
	} else {
		count_loss(LOSS_NO_RING);
	}
	restore_signals(mask);
}

static void count(const struct site *site, uint32_t number)
{
	struct thread *thread = this_thread();
	uintptr_t counters = LOAD(thread->counters);

	if (counters && owns_current_ring(thread))
		INCREMENT(((uint64_t *)(counters - generation))[number]);
	else
		count_after_claim(thread, number);

	/* Only now has a forked child let go of its parent's counters. */
	const struct module *module = module_at((uintptr_t)site);
	uint64_t *permit = module ? &module_permits(module)[module->plan->functions.count] : NULL;
	if (permit && LOAD(*permit) != -generation && owns_current_ring(thread))
		grant_permit(site, permit);
}

void count_call(const struct site *site)
{
	count(site, site->function->id);
}

/* Each edge would else cost a thread without a ring, or without a recorder, a call of the hook. */
static void count_in_vain(const struct site *site, const struct module *module)
{
	static uintptr_t sink;
	struct thread *thread = this_thread();

	if (!LOAD(sink))
		STORE(sink, (uintptr_t)map_memory(counters_size(&session.settings)));
	if (!LOAD(sink))
		return;
	thread->counters = LOAD(sink) + generation;
	grant_permit(site, &module_permits(module)[module->plan->functions.count]);
}

void count_edge(const struct site *site, uint32_t number)
{
	const struct module *module = module_at((uintptr_t)site);

	/* Otherwise the number is one of an earlier recording. */
	if (!module)
		return;
	if (session.active)
		count(site, number);
	if (!session.active || (!this_thread()->counters && !this_thread()->guests))
		count_in_vain(site, module);
}
