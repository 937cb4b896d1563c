#include "consume/levels.h"

#include <stdatomic.h>

#include "base/units.h"
#include "consume/fast_path.h"
#include "consume/frames.h"

#define RELAXED(place) atomic_load_explicit(&(place), memory_order_relaxed)
#define SET(place, value) atomic_store_explicit(&(place), value, memory_order_relaxed)

/* A timed call costs a few percent of this. */
#define TINY_CALL (4 * MICROSECOND)

/* A library call that takes longer may be a system call, whose waits only the clock can place. */
#define TINY_LIBRARY_CALL 150

#define TIME_TO_GET_HOT (10 * SECOND)

enum {
	/* The more functions are hot, the fewer calls each has to make: all are timed until then.
	 */
	MAX_HOT_CALLS = 2048,
	MIN_HOT_CALLS = 64,
	CALLS_OF_ALL_HOT = 128 << 10,

	CALLS_TIMED_FIRST = 100000,
	MAX_WAITS = 4,
	MAX_SUMMONSES = 20,

	/* Where no function is a candidate, only one in so many bursts of events is looked at. */
	FRUITLESS_CALLS = 4096,
	SKIPPED_PER_FRUITLESS = 32,
};

static void set_level(struct consumer *consumer, uint32_t id, bool is_ordered)
{
	struct levels *levels = consumer->shared->levels;
	uint8_t bit = (uint8_t)(1 << id % 8);

	SET(consumer->shared->planner->functions.items[id].pace.is_ordered, is_ordered);
	if (is_ordered)
		__atomic_fetch_or(&levels->ordered[id / 8], bit, __ATOMIC_RELAXED);
	else
		__atomic_fetch_and(&levels->ordered[id / 8], (uint8_t)~bit, __ATOMIC_RELAXED);
	__atomic_store_n(&levels->has_begun, true, __ATOMIC_RELAXED);
	__atomic_store_n(&consumer->shared->has_ordered_calls, true, __ATOMIC_RELAXED);
	samples_quicken(&consumer->shared->kernel->sampler);
}

static uint32_t hot_calls(const struct consumer_shared *shared)
{
	return MAX(CALLS_OF_ALL_HOT /
	                   (RELAXED(shared->ordered_count) + CALLS_OF_ALL_HOT / MAX_HOT_CALLS),
	           MIN_HOT_CALLS);
}

/* A function whose calls are still timed after a summons gets another, ever more rarely. */
static void judge_call(struct consumer *consumer, uint32_t id, uint64_t start, uint64_t end)
{
	struct traced_function *function = &consumer->shared->planner->functions.items[id];
	struct function_pace *pace = &function->pace;
	uint32_t heat = RELAXED(pace->heat), summonses = RELAXED(pace->summonses);

	if (end - start >= (function->is_library_call ? TINY_LIBRARY_CALL : TINY_CALL)) {
		if (heat)
			SET(pace->heat, heat - 1);
		return;
	}
	if (!heat)
		SET(pace->heat_since, end);
	SET(pace->heat, heat + 1);
	if (heat < MIN_HOT_CALLS || heat < hot_calls(consumer->shared) << summonses ||
	    RELAXED(consumer->shared->timed_calls) < CALLS_TIMED_FIRST)
		return;
	SET(pace->heat, 0);
	if ((int64_t)(end - RELAXED(pace->heat_since)) > (int64_t)TIME_TO_GET_HOT)
		return;
	if (!summonses)
		atomic_fetch_add_explicit(&consumer->shared->ordered_count, 1,
		                          memory_order_relaxed);
	SET(pace->summonses, (uint8_t)MIN(summonses + 1, MAX_SUMMONSES));
	set_level(consumer, id, true);
	/* Beside ordered calls, most timed ones go through C anyway. */
	if (summonses ||
	    __atomic_load_n(&consumer->ring->ordered.high, __ATOMIC_RELAXED) == UINT64_MAX)
		summon_thread(consumer);
}

static bool is_candidate(const struct traced_function *function)
{
	return function->may_be_ordered && RELAXED(function->pace.waits) < MAX_WAITS;
}

/* The calls below this slot have ended, by ordered exits or by a jump. */
static void forget_calls_below(struct judge *judge, uint64_t sp)
{
	while (judge->depth && judge->open[(judge->depth - 1) % JUDGED_DEPTH].sp < sp)
		judge->depth--;
}

static void judge_entry(struct consumer *consumer, uint64_t sp, uint32_t id, uint64_t time)
{
	const struct function_table *functions = &consumer->shared->planner->functions;
	struct judge *judge = consumer->judge;

	if (id >= functions->count || !is_candidate(&functions->items[id])) {
		judge->fruitless_calls++;
		return;
	}
	judge->fruitless_calls = 0;
	forget_calls_below(judge, sp);

	const struct judged_call *last = &judge->open[(judge->depth - 1) % JUDGED_DEPTH];
	judge->depth -=
		judge->depth && last->sp == sp && !functions->items[last->id].makes_tail_calls;
	judge->open[judge->depth++ % JUDGED_DEPTH] = (struct judged_call){ sp, time, id };
}

static void judge_exit(struct consumer *consumer, uint64_t sp, uint64_t time)
{
	struct judge *judge = consumer->judge;

	forget_calls_below(judge, sp);
	for (struct judged_call *call;
	     judge->depth && (call = &judge->open[(judge->depth - 1) % JUDGED_DEPTH])->sp == sp;
	     judge->depth--) {
		judge_call(consumer, call->id, call->start, time);
		call->sp = 0;
	}
}

void judge_timed_calls(struct consumer *consumer, const uint8_t *event, const uint8_t *end)
{
	struct consumer_shared *shared = consumer->shared;
	uint64_t entries = 0;

	if (!shared->levels || event == end ||
	    (!consumer->judge && !(consumer->judge = calloc(1, sizeof(*consumer->judge)))))
		return;

	struct judge *judge = consumer->judge;
	if (judge->skipped_bytes > 0) {
		judge->skipped_bytes -= end - event;
		return;
	}
	for (; event < end; event += RING_EVENT_SIZE) {
		uint32_t tag = tag_at(event);

		if ((tag & TAG_KIND_MASK) == TAG_ENTRY) {
			judge_entry(consumer, sp_at(event), tag_id(tag),
			            time_at(shared->clock, event));
			entries++;
		} else if ((tag & (TAG_KIND_MASK | TAG_BY_NAME)) == TAG_EXIT) {
			judge_exit(consumer, sp_at(event), time_at(shared->clock, event));
		}
		if ((tag & TAG_VALUES) && event + RING_EVENT_SIZE < end)
			event += RING_EVENT_SIZE *
			         ring_values_slots((uint16_t)load_word(event + RING_EVENT_SIZE));
	}
	if (RELAXED(shared->timed_calls) < CALLS_TIMED_FIRST)
		atomic_fetch_add_explicit(&shared->timed_calls, entries, memory_order_relaxed);
	if (judge->fruitless_calls >= FRUITLESS_CALLS) {
		judge->skipped_bytes =
			(int64_t)FRUITLESS_CALLS * SKIPPED_PER_FRUITLESS * 2 * RING_EVENT_SIZE;
		judge->fruitless_calls = judge->depth = 0;
	}
}

void judge_wait(struct consumer *consumer)
{
	const struct nest *nest = &consumer->nest;
	struct traced_function *function = function_of_frame(nest, nest->stack->top);
	uint8_t waits = RELAXED(function->pace.waits);

	/* Without a poll, it is only a guess in which ordered call the thread was. */
	if (!consumer->shared->levels || !is_candidate(function) ||
	    (RELAXED(function->pace.is_ordered) && !consumer->untimed.stall.reach))
		return;
	SET(function->pace.waits, waits + 1);
	if (waits + 1 == MAX_WAITS && RELAXED(function->pace.is_ordered))
		set_level(consumer, tag_id(nest->stack->top->tag), false);
}
