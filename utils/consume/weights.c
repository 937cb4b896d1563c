#include "consume/weights.h"

#include <stdatomic.h>

#include "base/units.h"
#include "consume/consumer.h"

#define RELAXED(place) atomic_load_explicit(&(place), memory_order_relaxed)
#define ADD(place, amount) atomic_fetch_add_explicit(&(place), amount, memory_order_relaxed)

/* A function counts as average until about so much of its time has been seen. */
#define POLLED_PRIOR (4.0 * MICROSECOND)
#define SAMPLED_PRIOR (100.0 * MICROSECOND)

/* In nanoseconds: what the hooks cost for an op and for a run, until it is known. */
#define USUAL_HOOK_TIME 1.5
#define USUAL_TIMED_HOOK_TIME 50.0
#define MAX_TIMED_HOOK_TIME 250.0
#define HOOKS_PRIOR (2.0 * MILLISECOND)

/* Without samples, the hooks are taken to have this share of an op's time, up to a limit. */
#define GUESSED_HOOK_SHARE 0.5
#define MAX_GUESSED_HOOK_TIME 3.0

/* Of a call's hooks. A poll sees the rest, that of the entry, as a part of the caller's turn. */
#define EXIT_HOOK_SHARE 0.2

/* A turn that polls find as long as so many hooks is half its function's own. */
#define HOOK_OVERLAP 2.5
#define MAX_CORRECTION 4.0
#define MIN_TURN_TIME 0.05

enum {
	FIRST_RUNS = 1024,
	RUNS_PER_LOOK = 16,
	CHUNKS_PER_WEIGHING = 8, /* after the first few */
};

static void report_chunk(struct consumer *consumer)
{
	struct weights *weights = &consumer->weights;
	struct run_totals *totals = &consumer->shared->runs;

	FOR_EACH(id, &weights->used)
		weights->slots[*id].weight = 0;
	ADD(totals->count, weights->runs);
	ADD(totals->turns, weights->turns);
	ADD(totals->time, weights->time);
	weights->used.count = weights->runs = weights->time = weights->turns = 0;
}

/* A mean that is the usual one while the time is short beside `prior`. */
static double mean_time(uint64_t time, uint64_t count, double usual, double prior)
{
	return ((double)time + prior) / ((double)count + prior / usual);
}

static double average_turn_time(const struct run_totals *runs)
{
	return mean_time(RELAXED(runs->time), RELAXED(runs->turns), 2 * USUAL_HOOK_TIME,
	                 POLLED_PRIOR);
}

static void estimate_hook_times(struct weights *weights, const struct consumer_shared *shared)
{
	uint64_t ordered = __atomic_load_n(&shared->samples.in_trampolines, __ATOMIC_RELAXED);
	uint64_t all = __atomic_load_n(&shared->samples.in_hooks, __ATOMIC_RELAXED);
	double guess =
		MIN(average_turn_time(&shared->runs) * GUESSED_HOOK_SHARE, MAX_GUESSED_HOOK_TIME);

	weights->hook_time =
		ordered ? mean_time(ordered, RELAXED(shared->runs.turns), guess, HOOKS_PRIOR)
			: guess;
	weights->timed_hook_time =
		ordered ? MIN(mean_time(all - MIN(ordered, all), RELAXED(shared->runs.count),
	                                USUAL_TIMED_HOOK_TIME, HOOKS_PRIOR),
	                      MAX_TIMED_HOOK_TIME)
			: USUAL_TIMED_HOOK_TIME;
}

bool weights_prepare(struct consumer *consumer)
{
	struct weights *weights = &consumer->weights;
	size_t count = consumer->shared->planner->functions.count;

	if (weights->chunk != consumer->nest.record_filter.writer.chunk) {
		report_chunk(consumer);
		weights->chunk = consumer->nest.record_filter.writer.chunk;
		estimate_hook_times(weights, consumer->shared);
	}
	weights->function_count = count;
	if (count <= weights->slot_count)
		return true;

	/* Only the pages of the functions in use take memory. */
	struct weight_slot *slots = calloc(2 * count, sizeof(*slots));
	if (!slots)
		return false;
	FOR_EACH(id, &weights->used)
		slots[*id] = weights->slots[*id];
	free(weights->slots);
	weights->slots = slots;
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
	uint64_t turns = RELAXED(function->pace.turns);
	double exit_share = ((double)RELAXED(function->pace.exits) + 1) / ((double)turns + 2);
	double hook_time =
		2 * consumer->weights.hook_time *
		(exit_share * EXIT_HOOK_SHARE + (1 - exit_share) * (1 - EXIT_HOOK_SHARE));
	uint64_t polled_time = RELAXED(function->pace.polled_time);
	uint64_t at_edges = (uint64_t)((double)RELAXED(function->pace.edges) *
	                               consumer->weights.timed_hook_time / 2);
	double polled = mean_time(polled_time - MIN(at_edges, polled_time), turns,
	                          average_turn_time(&shared->runs), POLLED_PRIOR);

	/* This is about `polled` less the hooks' time, but a short turn hides in the hooks. */
	double likely = polled * polled / (polled + HOOK_OVERLAP * hook_time);
	if (function->is_library_call || !__atomic_load_n(&shared->samples.all, __ATOMIC_RELAXED))
		return likely;

	double sampled = mean_time(__atomic_load_n(&function->sampled_time, __ATOMIC_RELAXED),
	                           turns, likely, SAMPLED_PRIOR);
	return MIN(MAX(sampled, polled - 2 * hook_time), polled + consumer->weights.hook_time);
}

/*
 * The functions of a run share its time, so one may get less than its weight says, or more. The
 * weight leans the other way until that is made up for.
 */
static double correction(const struct function_pace *pace, double turn_time)
{
	double due = turn_time * (double)RELAXED(pace->turns) + SAMPLED_PRIOR;
	double ratio = due / ((double)RELAXED(pace->given_time) + SAMPLED_PRIOR);

	/* A high power, so that a small debt is paid soon. */
	ratio *= ratio * ratio;
	return MIN(MAX(ratio * ratio, 1 / MAX_CORRECTION), MAX_CORRECTION);
}

/* The samples that functions borrow from their hooks change their shares, but not their sum. */
static double own_share(const struct sample_totals *samples)
{
	double all = (double)__atomic_load_n(&samples->all, __ATOMIC_RELAXED);
	double own = MAX(all - (double)__atomic_load_n(&samples->in_hooks, __ATOMIC_RELAXED), 0) +
	             HOOKS_PRIOR;

	return own / (own + (double)__atomic_load_n(&samples->in_trampolines, __ATOMIC_RELAXED) /
	                            HOOK_SAMPLES_PER_OWN);
}

static void weigh_anew(struct consumer *consumer, uint32_t id)
{
	struct traced_function *function = &consumer->shared->planner->functions.items[id];
	struct function_pace *pace = &function->pace;
	struct weight_slot *slot = &consumer->weights.slots[id];

	ADD(pace->turns, slot->turns);
	ADD(pace->exits, slot->exits);
	ADD(pace->edges, slot->edges);
	ADD(pace->given_time, (uint64_t)slot->time);
	slot->turns = slot->exits = slot->edges = 0;
	slot->time = 0;
	slot->makes_tail_calls = function->makes_tail_calls && !function->may_lose_exit;

	double time = turn_time(consumer, function) * own_share(&consumer->shared->samples);
	time *= correction(pace, time);
	slot->last_weight =
		(uint16_t)MIN(MAX(time, MIN_TURN_TIME) * WEIGHTS_PER_NANOSECOND + 0.5, MAX_WEIGHT);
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
	write_weight(&consumer->nest.record_filter.writer, id, slot->last_weight);
	return slot->weight = slot->last_weight;
}

/* To look at every run would take a third of a consumer's time, so some stand for all. */
static uint32_t runs_stood_for(struct weights *weights)
{
	uint64_t number = weights->run_count++;

	if (number < FIRST_RUNS)
		return 1;
	/* By a hash, since a program's runs may repeat with any period. */
	return (number * 0x9e3779b97f4a7c15 >> 32) % RUNS_PER_LOOK ? 0 : RUNS_PER_LOOK;
}

void weights_learn(struct consumer *consumer, const uint32_t *ops, const struct untimed_run *run,
                   uint64_t time)
{
	struct weights *weights = &consumer->weights;
	const uint32_t factor = runs_stood_for(weights);
	const float scale = (float)run->scale * (float)factor / (1 << SCALE_BITS);
	const struct open_call *older = &ARRAY_LAST(&consumer->nest.stack->calls.calls);
	struct weight_slot *newer[MAX_NEWER_CALLS], *slot = &weights->slots[older->function];
	size_t depth = 0;

	weights->runs++;
	weights->turns += run->op_count;
	weights->time += time;
	if (!factor)
		return;
	slot->edges += factor;
	for (const uint32_t *op = ops; op < ops + run->op_count; op++) {
		slot->turns += factor;
		slot->time += (float)slot->weight * scale;
		if (*op) {
			newer[depth++] = slot;
			slot = &weights->slots[((*op >> 8) - FIRST_SHORT_ENTRY) / 2];
		} else {
			slot->exits += factor;
			slot = depth ? newer[--depth] : &weights->slots[(--older)->function];
		}
	}
	slot->turns += factor;
	slot->time += (float)slot->weight * scale;
	slot->edges += factor;
}

void weights_free(struct weights *weights)
{
	free(weights->slots);
	free(weights->used.items);
}
