#include "record/ordering.h"

#include "code/arch.h"
#include "consume/levels.h"
#include "record/recorder.h"
#include "record/resting.h"

/* A thread that has been quiet for this long wakes the recorder when it goes on. */
#define WATCH_TIME (20 * MILLISECOND)

/* These decide by the time or the depth of each call, or by the moment at which it is made. */
static bool needs_every_time(const struct recorder *recorder)
{
	const struct record_settings *settings = recorder->settings;
	const struct filter *filter = settings->plan.filter;
	const uint32_t actions = ACTION_CALLER | ACTION_DEPTH | ACTION_TIME | ACTION_SIZE |
	                         ACTION_TRACE_ON | ACTION_TRACE_OFF | ACTION_FINISH;

	return filter->root.min_time || filter->root.min_size ||
	       filter->root.levels_left != UNLIMITED_DEPTH || (filter->actions & actions) ||
	       filter->starts_off || recorder->needs_runtime_toggle ||
	       settings->events.has_system_calls || filter_has_tracepoints(filter) ||
	       filter->watches_cpu;
}

enum ordering_mode choose_ordering(const struct recorder *recorder)
{
	enum hook_level level = recorder->settings->level;

	if (level == LEVEL_TIMED || !can_order_calls() || needs_every_time(recorder))
		return ORDERS_NOTHING;
	return level == LEVEL_ORDERED ? ORDERS_ALL : ORDERS_WHAT_IS_HOT;
}

void plan_for_ordering(struct recorder *recorder, enum ordering_mode mode)
{
	recorder->planner.settings.orders_calls = mode != ORDERS_NOTHING;
	recorder->planner.settings.orders_all = mode == ORDERS_ALL;
}

void ordering_start(struct recorder *recorder)
{
	enum ordering_mode mode = recorder->arena.settings.ordering;
	struct levels *levels = &recorder->arena.header->levels;

	plan_for_ordering(recorder, mode);
	if (mode == ORDERS_WHAT_IS_HOT)
		recorder->consumers.levels = levels;
	if (mode == ORDERS_ALL)
		levels->has_begun = recorder->consumers.has_ordered_calls = true;
}

void ordering_end(struct recorder *recorder)
{
	struct levels *levels = &recorder->arena.header->levels;

	if (!recorder->planner.settings.orders_calls)
		return;
	recorder->planner.settings.orders_calls = false;
	recorder->consumers.levels = NULL;
	__atomic_store_n(&levels->has_ended, true, __ATOMIC_SEQ_CST);
	FOR_EACH(task, &recorder->tasks.all)
		summon_thread(&(*task)->consumer);
}

/* If not, the thread's next calls are timed. */
static bool keep_watching(struct task *task, uint64_t now)
{
	const struct ring *ring = task->consumer.ring;
	uint64_t word = __atomic_load_n(&ring->head_word, __ATOMIC_RELAXED);
	uint64_t high = __atomic_load_n(&ring->ordered.high, __ATOMIC_RELAXED);

	if (!task->recorder->consumers.has_ordered_calls || !high || high == UINT64_MAX)
		return false;
	if (word != task->watch.head_word)
		task->watch = (struct task_watch){ word, now + WATCH_TIME };
	if (now < task->watch.until)
		return true;
	summon_thread(&task->consumer);
	return false;
}

void write_ordering_facts(struct recorder *recorder)
{
	AUTO_BUFFER struct buffer count = { 0 };
	AUTO_BUFFER struct buffer time = { 0 };

	if (!recorder->trace->untimed_count)
		return;
	if (recorder->planner.settings.orders_all)
		buffer_put_text(&count, "all that can be");
	else
		put_decimal(&count, recorder->consumers.ordered_count);
	put_timestamp(&time, recorder->trace->hook_time);
	buffer_put_text(&time, " sec (estimated, and charged to no function)");
	write_info(recorder->trace,
	           (const char *[]){ "ordered functions", buffer_text(&count), "estimates from",
	                             recorder->consumers.samples.all
	                                     ? "samples, and the recorder's polls"
	                                     : "the recorder's polls alone",
	                             "hook time left out", buffer_text(&time) },
	           3);
}

/* The clock's rate is not yet known when the ordering starts, nor what the hooks cost on this CPU.
 */
static void tell_slow_pace(struct recorder *recorder)
{
	struct levels *levels = recorder->consumers.levels;
	struct hook_cost cost = recorder->arena.header->hook_cost;
	double ticks =
		MAX(SLOW_EVENT_TIME / clock_length_of(&recorder->clock, 1),
	            ((double)cost.inside + cost.outside) / HOOK_COST_CALLS * SLOW_IN_HOOK_COSTS);
	uint32_t fraction = (uint32_t)MIN(ticks * (1 << TICK_FRACTION_BITS), UINT32_MAX);

	if (levels && fraction > levels->slow_event_ticks)
		levels->slow_event_ticks = fraction;
}

bool watch_rings(struct recorder *recorder, uint64_t now)
{
	struct watched_rings *watched = &recorder->consumers.watched;

	tell_slow_pace(recorder);
	watched->consumers.count = 0;
	FOR_EACH(task, &recorder->tasks.stirring) {
		if (!(*task)->consumer.nest.space || !keep_watching(*task, now))
			continue;
		note_activity(*task);
		if (!ARRAY_PUSH(&watched->consumers, &(*task)->consumer))
			recorder->diagnostics.is_out_of_memory = true;
	}
	return watched->consumers.count;
}
