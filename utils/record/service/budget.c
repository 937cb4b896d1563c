/*
 * A thread earns credit as time passes, and spends it on each event. Only when it has run out are
 * its events looked at, for a short while, to choose what must go down to a counter. Counters are
 * paid from savings that last much longer, so that a busy spell costs no function its exact count.
 */
#include "base/units.h"
#include "consume/drain.h"
#include "consume/untimed.h"
#include "record/recorder.h"

/* In a real program the hooks miss caches, and the recorder competes for the CPU. */
#define SHARE_FOR_HOOKS 0.4
#define LEAST_FOR_RECORDING 0.01
#define MAX_CREDIT (2.0 * MILLISECOND)
#define CREDIT_AFTER_CHOICE (0.5 * MILLISECOND)
/* A longer time between two events may be a wait for a CPU, or for the recorder. */
#define MAX_GAP (500 * MICROSECOND)
#define MAX_SAMPLE (100 * MILLISECOND)

/* A thread may save, and may owe, what it earns for its counters in so long. */
#define SAVING_TIME (10.0 * SECOND)
#define OWING_TIME (1.0 * SECOND)

/* The samples and the calls that stay recorded take about so much, whatever the budget is. */
#define FIXED_SLOWDOWN 0.03
#define COUNTING_INTERVAL (15.0 * MILLISECOND)

/* In nanoseconds a call, while the caches hold the trampolines. Samples tell if they do not. */
#define ORDERED_COST 2.0
#define COUNTED_COST 0.5
#define SAMPLING_NOISE (5.0 * MILLISECOND)

/* A choice aims at this part of what is affordable, so that the next one does not come soon. */
#define AIM 0.5

/* The time of the hooks is only estimated, so a choice is made in steps. */
#define MIN_KEPT 0.01

/* A function whose own hooks take less than this part of the share never moves down. */
#define NEGLIGIBLE 0.02

enum {
	EVENTS_TO_GET_ORDERED = 512 << 10,
	ENOUGH_CALLS = 64 << 10,
	MIN_CALLS = 16, /* of a function, in a sample */
	DEEPEST_TIMED = 256,
	USUAL_COST = 30, /* nanoseconds */
};

struct candidate {
	uint32_t function;
	double cost, score;
};

typedef ARRAY(struct candidate) candidate_list;

static double sampled_cost(uint64_t time, uint64_t count, double least)
{
	return MAX(((double)time - SAMPLING_NOISE) / (double)(count + 1), least);
}

static double ordered_cost(const struct recorder *recorder)
{
	return sampled_cost(recorder->consumers.samples.in_hooks,
	                    recorder->repatch_state.budget.event_count, ORDERED_COST);
}

static double cost_of_a_call(const struct recorder *recorder)
{
	struct hook_cost cost = recorder->arena.header->hook_cost;
	double measured = clock_length_of(&recorder->clock, (uint64_t)cost.inside + cost.outside) /
	                  HOOK_COST_CALLS;

	return MAX(cost.outside ? measured : USUAL_COST, 2 * ordered_cost(recorder));
}

/* Exact counts come first, so recorded calls get what the thread's counters leave. */
static double share_of(const struct task *task)
{
	double budget = task->recorder->settings->budget;

	return MAX(budget - 3 * task->allowance.counting_share, LEAST_FOR_RECORDING) *
	       SHARE_FOR_HOOKS;
}

/* The calls that have begun among the events of one look at the ring, and not ended. */
struct sampler {
	struct budget *budget;
	bool follows_untimed; /* since the last timed entry */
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

	if (is_untimed(tag)) {
		sampler->follows_untimed = true;
		if (id && id < budget->samples.count) {
			budget->call_count++;
			budget->samples.items[id].ordered_calls++;
		}
		return;
	}
	if (budget->last_time && time > budget->last_time)
		budget->running_time += MIN(time - budget->last_time, MAX_GAP);
	budget->last_time = time;
	/* The exits of deeper calls may have been ordered ones. */
	while (kind == TAG_EXIT && sampler->depth && sampler->open[sampler->depth - 1].sp < sp)
		sampler->depth--;
	while (kind == TAG_EXIT && sampler->depth && sampler->open[sampler->depth - 1].sp == sp) {
		const struct timed_call *call = &sampler->open[--sampler->depth];

		budget->samples.items[call->function].time += time - call->time;
	}
	if (kind != TAG_ENTRY || id >= budget->samples.count)
		return;
	budget->call_count++;
	budget->samples.items[id].timed_calls++;
	/* An earlier call here may have had an ordered exit, and must not last until this one's. */
	while (sampler->follows_untimed && sampler->depth &&
	       sampler->open[sampler->depth - 1].sp <= sp)
		sampler->depth--;
	sampler->follows_untimed = false;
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

/* One that has just become ordered will not be timed again. */
static double cost_of(const struct call_sample *sample, double timed_cost, double untimed_cost)
{
	return (sample->timed_calls + sample->ordered_calls) *
	       (sample->ordered_calls > sample->timed_calls / 2 ? untimed_cost : timed_cost);
}

/* Returns the cost of all calls in the sample. */
static double list_candidates(struct recorder *recorder, candidate_list *candidates)
{
	const struct budget *budget = &recorder->repatch_state.budget;
	double timed_cost = cost_of_a_call(recorder), untimed_cost = ordered_cost(recorder),
	       sum = 0;
	double longest = timed_cost / (recorder->settings->budget * SHARE_FOR_HOOKS * NEGLIGIBLE);

	FOR_EACH(sample, &budget->samples) {
		uint32_t id = (uint32_t)(sample - budget->samples.items);
		const struct traced_function *function = &recorder->planner.functions.items[id];
		double length =
			sample->timed_calls ? (double)sample->time / sample->timed_calls : 0;
		double cost = function->descent ? 0 : cost_of(sample, timed_cost, untimed_cost);

		sum += cost;
		if (sample->timed_calls + sample->ordered_calls < MIN_CALLS || function->descent ||
		    length > longest || !may_move_down(function))
			continue;
		if (function->is_hooked_by_name)
			diagnostics_warn(
				&recorder->diagnostics,
				"--budget cannot take out the hooks of -finstrument-functions; "
				"build with -pg, or without either and use -P");
		else
			recorder->diagnostics.is_out_of_memory |= !ARRAY_PUSH(
				candidates,
				(struct candidate){ id, cost, cost / (length + timed_cost) });
	}
	return sum;
}

/* Moves the best candidates down by one step, until they have saved this much. Frees the list. */
static void move_best_down(struct recorder *recorder, candidate_list *candidates, double excess)
{
	id_list counted = { 0 }, unhooked = { 0 };

	ARRAY_SORT(candidates, by_score);
	for (size_t i = 0; i < candidates->count && excess > 0; i++) {
		uint32_t id = candidates->items[i].function;
		const struct traced_function *function = &recorder->planner.functions.items[id];
		id_list *list = !function->descent && function->has_counter && may_count(recorder)
		                        ? &counted
		                        : &unhooked;

		excess -= candidates->items[i].cost;
		recorder->diagnostics.is_out_of_memory |= !ARRAY_PUSH(list, id);
	}
	move_down(recorder, &counted, DOWN_TO_COUNTED,
	          "it was only counted, since it was called too often for --budget");
	move_down(recorder, &unhooked, DOWN_TO_UNHOOKED, "it was called too often for --budget");
	free(counted.items);
	free(unhooked.items);
	free(candidates->items);
}

static void cut_recording(struct task *task, uint64_t elapsed)
{
	candidate_list candidates = { 0 };
	double cost = list_candidates(task->recorder, &candidates);
	double affordable = MAX((double)elapsed - cost, 0) * share_of(task);

	if (cost > affordable)
		affordable = MAX(affordable * AIM, cost * MIN_KEPT);
	move_best_down(task->recorder, &candidates, cost - affordable);
}

/* Returns the cost of what the thread has counted since the last look. */
static double look_at_counters(struct task *task, candidate_list *candidates)
{
	struct recorder *recorder = task->recorder;
	const id_list *counted = &recorder->repatch_state.descents.counted;
	struct budget *budget = &recorder->repatch_state.budget;
	double each = sampled_cost(budget->time_in_counters, budget->counted_calls, COUNTED_COST),
	       sum = 0;

	for (size_t i = 0; i < task->counts.readings.count; i++) {
		uint64_t count = read_counter(task, i),
			 *seen = &task->counts.readings.items[i].seen;
		uint32_t id = counted->items[i];
		uint64_t calls = count - MIN(*seen, count);
		double cost = (double)calls * each;

		budget->counted_calls += calls;
		*seen = count;
		if (!cost || recorder->planner.functions.items[id].descent != DOWN_TO_COUNTED)
			continue;
		sum += cost;
		recorder->diagnostics.is_out_of_memory |=
			!ARRAY_PUSH(candidates, (struct candidate){ id, cost, cost });
	}
	return sum;
}

static void observe_counters(struct task *task, uint64_t now)
{
	struct allowance *allowance = &task->allowance;
	double budget = task->recorder->settings->budget;
	double share = MAX(budget - FIXED_SLOWDOWN, budget / 4);
	double elapsed =
		(double)(now - MIN(MAX(allowance->counted_at, task->consumer.record.start), now));
	candidate_list candidates = { 0 };

	if (elapsed < COUNTING_INTERVAL || !extend_readings(task))
		return;

	double cost = look_at_counters(task, &candidates), earned = elapsed * share / (1 + share);
	allowance->counted_at = now;
	allowance->counting_share = cost / elapsed;
	allowance->savings = MIN(allowance->savings + earned - cost, SAVING_TIME * share);
	if (allowance->savings >= -OWING_TIME * share) {
		free(candidates.items);
		return;
	}
	move_best_down(task->recorder, &candidates, cost - earned * AIM);
	allowance->savings = (COUNTING_INTERVAL - OWING_TIME) * share;
}

static bool begin_sample(struct budget *budget, const struct task *task, uint64_t head)
{
	budget->samples.count = 0;
	budget->call_count = budget->running_time = budget->last_time = 0;
	budget->sampled = task;
	budget->start_time = task->allowance.time;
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
	uint64_t events = (head - MIN(allowance->head, head)) / RING_EVENT_SIZE;
	double share = share_of(task),
	       earned = (double)(now - allowance->time) * share / (1 + share);

	/* Until a sample tells, every event may be a timed one. */
	allowance->credit =
		MIN(allowance->credit + earned - (double)events * cost_of_a_call(recorder) / 2,
	            MAX_CREDIT);
	allowance->time = now;
	allowance->head = head;
	observe_counters(task, now);
	budget->event_count += events;
	if (recorder->consumers.levels && budget->event_count < EVENTS_TO_GET_ORDERED)
		return;
	if (!budget->sampled && allowance->credit < 0 && !begin_sample(budget, task, head))
		budget->sampled = NULL;
	if (budget->sampled != task)
		return;
	sample_events(budget, task, head);

	/* The longer a change takes, the more it must achieve. */
	uint64_t elapsed = now - budget->start_time;
	if (allowance->credit >= MAX_CREDIT) {
		budget->sampled = NULL;
	} else if (elapsed > MAX_SAMPLE || (budget->call_count >= ENOUGH_CALLS &&
	                                    elapsed > recorder->repatch_state.longest_change)) {
		cut_recording(task, MIN(budget->running_time, elapsed));
		allowance->credit = CREDIT_AFTER_CHOICE;
		budget->sampled = NULL;
	}
}
