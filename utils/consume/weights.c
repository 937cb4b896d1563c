#include "consume/weights.h"

#include <stdatomic.h>

#include "base/units.h"
#include "consume/consumer.h"

#define RELAXED(place) atomic_load_explicit(&(place), memory_order_relaxed)
#define ADD(place, amount) atomic_fetch_add_explicit(&(place), amount, memory_order_relaxed)

/* A function counts as average until about so much of its time has been seen. */
#define POLLED_PRIOR (4.0 * MICROSECOND)
#define SAMPLED_PRIOR (100.0 * MICROSECOND)

/* What an op costs in the hooks, in nanoseconds, until samples say otherwise. */
#define USUAL_HOOK_TIME 1.0
#define HOOKS_PRIOR (2.0 * MILLISECOND)

/* Each call gets a nanosecond anyway, and has two turns or so. */
#define MIN_TURN_TIME 0.05

enum {
	WEIGHTS_PER_NANOSECOND = 16,
	CHUNKS_PER_WEIGHING = 8, /* after the first few */
};

static void report_chunk(struct consumer *consumer)
{
	struct weights *weights = &consumer->weights;
	struct run_totals *totals = &consumer->shared->runs;

	FOR_EACH(id, &weights->used)
		weights->slots[*id].weight = 0;
	ADD(totals->turns, weights->turns);
	ADD(totals->time, weights->time);
	weights->used.count = weights->time = weights->turns = 0;
}

static double hook_time_of(const struct consumer_shared *shared)
{
	double sampled = (double)__atomic_load_n(&shared->samples.in_trampolines, __ATOMIC_RELAXED);

	if (!sampled)
		return USUAL_HOOK_TIME;
	return (sampled + HOOKS_PRIOR) /
	       ((double)RELAXED(shared->runs.turns) + HOOKS_PRIOR / USUAL_HOOK_TIME);
}

bool weights_prepare(struct consumer *consumer)
{
	struct weights *weights = &consumer->weights;
	size_t count = consumer->shared->planner->functions.count;

	if (weights->chunk != consumer->nest.record_filter.writer.chunk) {
		report_chunk(consumer);
		weights->chunk = consumer->nest.record_filter.writer.chunk;
		weights->hook_time = hook_time_of(consumer->shared);
	}
	weights->function_count = count;
	if (count <= weights->slot_count)
		return true;

	/* Only the pages of the functions in use take memory. */
	struct weight_slot *slots = calloc(2 * count, sizeof(*slots) + sizeof(uint16_t));
	if (!slots)
		return false;
	FOR_EACH(id, &weights->used)
		slots[*id] = (struct weight_slot){ weights->slots[*id].weight,
			                           weights->slots[*id].makes_tail_calls, 0, 0 };
	free(weights->slots);
	weights->slots = slots;
	weights->last_weights = (uint16_t *)(slots + 2 * count);
	weights->slot_count = 2 * count;
	return true;
}

/*
 * Polls see all of a function's time, that in unhooked code too, but with the hooks' time in it.
 * Samples leave the hooks out, but see only its own code, also outside of untimed runs. So the
 * polls say between which bounds the answer lies, and the samples where.
 */
static double turn_time(const struct consumer *consumer, const struct traced_function *function)
{
	const struct consumer_shared *shared = consumer->shared;
	double hook_time = consumer->weights.hook_time;
	double turns = (double)RELAXED(function->pace.turns);
	double average = ((double)RELAXED(shared->runs.time) + POLLED_PRIOR * hook_time * 2) /
	                 ((double)RELAXED(shared->runs.turns) + POLLED_PRIOR);
	double polled = ((double)RELAXED(function->pace.polled_time) + POLLED_PRIOR) /
	                (turns + POLLED_PRIOR / average);
	double likely = MAX(polled - hook_time, polled / 8);

	if (function->is_library_call || !__atomic_load_n(&shared->samples.all, __ATOMIC_RELAXED))
		return likely;

	double sampled = ((double)__atomic_load_n(&function->sampled_time, __ATOMIC_RELAXED) +
	                  SAMPLED_PRIOR) /
	                 (turns + SAMPLED_PRIOR / likely);
	return MIN(MAX(sampled, polled - 2 * hook_time), polled);
}

static void weigh_anew(struct consumer *consumer, uint32_t id)
{
	struct traced_function *function = &consumer->shared->planner->functions.items[id];
	struct weight_slot *slot = &consumer->weights.slots[id];

	ADD(function->pace.turns, slot->turns);
	slot->turns = 0;
	slot->makes_tail_calls = function->makes_tail_calls && !function->may_lose_exit;
	consumer->weights.last_weights[id] = (uint16_t)MIN(
		MAX(turn_time(consumer, function), MIN_TURN_TIME) * WEIGHTS_PER_NANOSECOND + 0.5,
		MAX_WEIGHT);
}

uint32_t weigh_function(struct consumer *consumer, uint32_t id)
{
	struct weights *weights = &consumer->weights;
	struct weight_slot *slot = &weights->slots[id];

	if (slot->chunks < CHUNKS_PER_WEIGHING || slot->chunks % CHUNKS_PER_WEIGHING == 0)
		weigh_anew(consumer, id);
	slot->chunks++;
	if (!ARRAY_PUSH(&weights->used, id))
		consumer->shared->diagnostics->is_out_of_memory = true;
	write_weight(&consumer->nest.record_filter.writer, id, weights->last_weights[id]);
	return slot->weight = weights->last_weights[id];
}

void weights_free(struct weights *weights)
{
	free(weights->slots);
	free(weights->used.items);
}
