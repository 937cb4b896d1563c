/*
 * A thread earns credit as time passes, and spends it on each event. Only when it has run out are
 * its events looked at, for a short while, to choose what must go.
 */
#include "base/units.h"
#include "consume/drain.h"
#include "record/recorder.h"

/* In a real program the hooks miss caches, and the recorder competes for the CPU. */
#define SHARE_FOR_HOOKS 0.4
#define MAX_CREDIT (2.0 * MILLISECOND)
#define CREDIT_AFTER_CHOICE (0.5 * MILLISECOND)
#define MAX_SAMPLE (100 * MILLISECOND)

/* The time of the hooks is only estimated, so a choice is made in steps. */
#define MIN_KEPT 0.05

/* A function whose own hooks take less than this part of the share is never unhooked. */
#define NEGLIGIBLE 0.02

enum {
	ENOUGH_CALLS = 16 << 10,
	MIN_CALLS = 32, /* of a function, in a sample */
	DEEPEST_TIMED = 256,
	USUAL_COST = 30, /* nanoseconds */
};

struct candidate {
	uint32_t function, calls;
	double score;
};

typedef ARRAY(struct candidate) candidate_list;

static double cost_of_a_call(const struct recorder *recorder)
{
	struct hook_cost cost = recorder->arena.header->hook_cost;

	return cost.outside
	               ? clock_length_of(&recorder->clock, (uint64_t)cost.inside + cost.outside) /
	                         HOOK_COST_CALLS
	               : USUAL_COST;
}

static double share_of(const struct recorder *recorder)
{
	return recorder->settings->budget * SHARE_FOR_HOOKS;
}

/* The calls that have begun among the events of one look at the ring, and not ended. */
struct sampler {
	struct budget *budget;
	size_t depth;
	struct timed_call {
		uint64_t sp, time;
		uint32_t function;
	} open[DEEPEST_TIMED];
};

static void sample_event(void *context, uint64_t sp, uint32_t tag, uint64_t time)
{
	struct sampler *sampler = context;
	struct budget *budget = sampler->budget;
	uint32_t kind = tag & TAG_KIND_MASK, id = tag_id(tag);

	while (kind == TAG_EXIT && sampler->depth && sampler->open[sampler->depth - 1].sp <= sp) {
		const struct timed_call *call = &sampler->open[--sampler->depth];

		budget->samples.items[call->function].time += time - call->time;
	}
	if (kind != TAG_ENTRY || id >= budget->samples.count)
		return;
	budget->first_time = budget->call_count++ ? budget->first_time : time;
	budget->last_time = time;
	budget->samples.items[id].calls++;
	if (sampler->depth < DEEPEST_TIMED)
		sampler->open[sampler->depth++] = (struct timed_call){ sp, time, id };
}

static void sample_events(struct budget *budget, struct task *task, uint64_t head)
{
	struct sampler sampler = { .budget = budget };

	peek_at_ring(&task->consumer, budget->sampled_until, head, sample_event, &sampler);
	budget->sampled_until = head;
}

static int by_score(const void *left, const void *right)
{
	return COMPARE(((const struct candidate *)right)->score,
	               ((const struct candidate *)left)->score);
}

static void list_candidates(struct recorder *recorder, candidate_list *candidates)
{
	const struct budget *budget = &recorder->repatch_state.budget;
	double cost = cost_of_a_call(recorder);

	FOR_EACH(sample, &budget->samples) {
		uint32_t id = (uint32_t)(sample - budget->samples.items);
		const struct traced_function *function = &recorder->planner.functions.items[id];
		double length = sample->calls ? (double)sample->time / sample->calls : 0;

		/* Without the hooks of a function with a filter or a trigger, other calls would be
		 * wrong. */
		if (sample->calls < MIN_CALLS || length * share_of(recorder) * NEGLIGIBLE > cost ||
		    function->is_lock ||
		    (function->rule.actions & (ACTIONS_ON_OTHERS | ACTION_CALLER | ACTION_TRACE)))
			continue;
		if (function->is_hooked_by_name)
			diagnostics_warn(
				&recorder->diagnostics,
				"--budget cannot take out the hooks of -finstrument-functions; "
				"build with -pg, or without either and use -P");
		else
			recorder->diagnostics.is_out_of_memory |= !ARRAY_PUSH(
				candidates, (struct candidate){ id, sample->calls,
			                                        sample->calls / (length + cost) });
	}
	ARRAY_SORT(candidates, by_score);
}

static void choose_what_goes(struct recorder *recorder)
{
	const struct budget *budget = &recorder->repatch_state.budget;
	double cost = cost_of_a_call(recorder), calls = (double)budget->call_count;
	double useful_time =
		(double)(int64_t)(budget->last_time - budget->first_time) - calls * cost;
	double affordable = MAX(useful_time * share_of(recorder) / cost, calls * MIN_KEPT);
	candidate_list candidates = { 0 };
	ARRAY(uint32_t) dropped = { 0 };

	list_candidates(recorder, &candidates);
	for (size_t i = 0; i < candidates.count && calls > affordable; i++) {
		struct traced_function *function =
			&recorder->planner.functions.items[candidates.items[i].function];

		calls -= candidates.items[i].calls;
		if (!function->is_dropped)
			function->is_dropped = ARRAY_PUSH(&dropped, candidates.items[i].function);
	}
	if (dropped.count) {
		write_unhooked_later(recorder->trace, clock_now(&recorder->clock),
		                     "it was called too often for --budget", dropped.items,
		                     dropped.count);
		planner_follow_tail_calls(&recorder->planner);
		recorder->result->dropped_count += dropped.count;
		recorder->repatch_state.revision++;
	}
	free(candidates.items);
	free(dropped.items);
}

static bool begin_sample(struct budget *budget, const struct task *task, uint64_t head)
{
	budget->samples.count = 0;
	budget->call_count = 0;
	budget->sampled = task;
	/* What is in the ring may be from before the last change. */
	budget->sampled_until = head;
	return ARRAY_EXTEND(&budget->samples, task->recorder->planner.functions.count);
}

void budget_observe(struct task *task)
{
	struct recorder *recorder = task->recorder;
	struct budget *budget = &recorder->repatch_state.budget;
	struct allowance *allowance = &task->allowance;
	uint64_t now = clock_now(&recorder->clock), head = ring_head(&task->consumer);
	double share = share_of(recorder),
	       earned = (double)(now - allowance->time) * share / (1 + share);
	double spent = (double)(head - MIN(allowance->head, head)) / (2 * RING_EVENT_SIZE) *
	               cost_of_a_call(recorder);

	*allowance = (struct allowance){ MIN(allowance->credit + earned - spent, MAX_CREDIT), now,
		                         head };
	if (!budget->sampled && allowance->credit < 0 && !begin_sample(budget, task, head))
		budget->sampled = NULL;
	if (budget->sampled != task)
		return;
	sample_events(budget, task, head);
	if (allowance->credit >= MAX_CREDIT) {
		budget->sampled = NULL;
	} else if (budget->call_count >= ENOUGH_CALLS ||
	           (budget->call_count && now - budget->first_time > MAX_SAMPLE)) {
		choose_what_goes(recorder);
		allowance->credit = CREDIT_AFTER_CHOICE;
		budget->sampled = NULL;
	}
}
