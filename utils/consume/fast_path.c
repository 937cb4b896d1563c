/*
 * This loop must keep up with the program, so it does the work of nest.c, of the filter and of the
 * writer itself, in registers. Whatever would need a call is left to others. Most calls end within
 * a run, so only those that are still open after it are written down in full.
 */
#include "consume/fast_path.h"

#include "consume/fast_zones.h"

enum {
	PREFETCH_DISTANCE = 2048
};

/* The loop is compiled once for each combination in use, since the registers do not suffice for
 * all. */
enum duty {
	WRITES = 1 << 0, /* or else it drops calls that are too short */
	TAKES_VALUES = 1 << 1,
	FILTERS = 1 << 2,
	TAKES_ZONES = 1 << 3, /* and so goes on where no call is open */
};

/* Whether it is an entry with a frame of its own. */
static inline bool is_ordinary_entry(uint32_t tag)
{
	/* CALLER_NONE carries into the next bit. */
	return !((tag | (tag + 1)) & (TAG_KIND_MASK | TAG_SHARES_FRAME));
}

/* These two fill in the frame after `top`, for which there must be room, unless it lies too far. */
static inline bool prepare_own_frame(struct frame *top, uint64_t sp, uint32_t tag)
{
	if (UNLIKELY(top->sp - sp - 1 >= CLOSE_BELOW))
		return false;
	top[1] = (struct frame){ .sp = sp, .traits = tag };
	return true;
}

static inline bool prepare_shared_frame(struct frame *top, uint64_t sp, uint32_t tag,
                                        const struct traced_function *functions)
{
	bool is_inlined =
		(tag & (TAG_BY_NAME | TAG_SHARES_FRAME)) == (TAG_BY_NAME | TAG_SHARES_FRAME);

	if (top->chain >= MAX_CHAIN_LENGTH ||
	    (is_inlined ? top->sp - sp >= CLOSE_BELOW || top->marks
	                : top->sp != sp || (tag & TAG_BY_NAME) || !makes_tail_call(top, functions)))
		return false;
	top[1] = (struct frame){ .sp = top->sp,
		                 .tag = tag | TAG_SHARES_FRAME,
		                 .chain = top->chain + 1 };
	return true;
}

static inline bool prepare_frame(struct frame *top, uint64_t sp, uint32_t tag,
                                 const struct traced_function *functions)
{
	return (LIKELY(is_ordinary_entry(tag)) && prepare_own_frame(top, sp, tag)) ||
	       prepare_shared_frame(top, sp, tag, functions);
}

static inline bool is_plain_exit(uint32_t tag)
{
	return (tag & ~TAG_ID_MASK) == TAG_EXIT;
}

/* How many frames this event ends, or 0 if it is no plain exit. */
static inline size_t frames_ended(const struct frame *top, uint64_t sp, uint32_t tag)
{
	const struct frame unusual = { .tag = TAG_BY_NAME | TAG_NO_EXIT, .chain = UINT16_MAX };

	if (LIKELY(is_plain_exit(tag))) {
		if (UNLIKELY(top->sp != sp))
			return 0;
		if (LIKELY(!(top->traits & unusual.traits)))
			return 1;
		return top->tag & unusual.tag ? 0 : top->chain + 1U;
	}
	return tag == ((top->tag & TAG_ID_MASK) | TAG_EXIT | TAG_BY_NAME) &&
	       (top->tag & TAG_BY_NAME) && top->sp - sp < CLOSE_BELOW && !top->marks;
}

/* The calls that the loop has begun have no function yet. Returns the first of them. */
static struct open_call *complete_calls(const struct stack *stack, const struct frame *floor,
                                        struct open_call *end)
{
	for (const struct frame *frame = stack->top; frame > floor && !end[-1].function; frame--) {
		struct open_call *call = --end;

		call->start = call->origin + stack->calls.paused;
		call->function = tag_id(frame->tag);
	}
	return end;
}

/* What the loop changes. Times are on the stack's clock. */
struct progress {
	const uint8_t *next, *end;
	uint64_t time; /* of the last event that was taken */
	struct frame *top;
	struct open_call *call; /* the one after the innermost */
	struct burst burst;
};

/* What it only reads. */
struct setting {
	enum duty duty;
	struct drain *drain;
	const struct traced_function *functions;
	struct passage passage;
	const struct frame *floor, *last; /* the top stays between these */
	const uint8_t *ring_end;
	uint32_t id_range; /* as it stands in a tag */
	bool has_fibers;
	struct zone_setting zones;
};

/* Its frame has been filled in. */
ALWAYS_INLINE void begin_call(struct progress *now, const struct setting *in, uint32_t id,
                              uint64_t time, bool has_values)
{
	if (in->duty & WRITES)
		burst_op(&now->burst, entry_code(id, has_values), time - now->time);
	now->call->children = now->call->function = now->call->flags = 0;
	now->call++->origin = time;
	now->top++;
	now->time = time;
}

ALWAYS_INLINE bool take_entry(struct progress *now, const struct setting *in, uint32_t tag,
                              uint64_t time, bool has_values)
{
	const uint8_t *after = now->next + RING_EVENT_SIZE;
	uint32_t id = tag >> TAG_ID_SHIFT;

	if (UNLIKELY(tag - (1 << TAG_ID_SHIFT) >= in->id_range || now->top == in->last ||
	             ((in->duty & FILTERS) && !passes(&in->passage, &in->functions[id].rule)) ||
	             !prepare_frame(now->top, sp_at(now->next), tag & ~TAG_VALUES, in->functions) ||
	             (has_values && !take_values(in->drain, &now->burst, &after, in->ring_end,
	                                         in->functions, id, true))))
		return false;
	begin_call(now, in, id, time, has_values);
	now->next = after;
	return true;
}

/* Whether the loop can end so many calls at this time. */
ALWAYS_INLINE bool can_end(const struct progress *now, const struct setting *in, size_t count,
                           uint64_t time)
{
	if (UNLIKELY(count == 1 ? now->top == in->floor : (size_t)(now->top - in->floor) < count))
		return false;
	return (in->duty & WRITES) || time - (now->call - count)->origin < in->passage.min_time;
}

ALWAYS_INLINE void end_call(struct progress *now, const struct setting *in, uint64_t time,
                            bool has_values)
{
	now->top--;
	now->call--;
	if (in->duty & WRITES) {
		burst_op(&now->burst, has_values ? OP_EXIT_WITH_VALUES : OP_EXIT, time - now->time);
		if (!(in->duty & TAKES_ZONES) || now->call != in->zones.stack->calls.calls.items)
			now->call[-1].children += time - now->call->origin;
	}
	now->time = time;
}

ALWAYS_INLINE bool take_exit(struct progress *now, const struct setting *in, uint32_t tag,
                             uint64_t time, bool has_values)
{
	const uint8_t *after = now->next + RING_EVENT_SIZE;
	size_t count = frames_ended(now->top, sp_at(now->next), tag);

	if (LIKELY(count == 1)) {
		if (UNLIKELY(!can_end(now, in, 1, time) ||
		             (has_values &&
		              !take_values(in->drain, &now->burst, &after, in->ring_end,
		                           in->functions, tag_id(now->top->tag), false))))
			return false;
		end_call(now, in, time, has_values);
	} else if (!count && !has_values && is_plain_exit(tag) && !in->has_fibers &&
	           now->top->sp - sp_at(now->next) - 1 < UINT32_MAX) {
		/* It is the exit of a call that was not sent, or whose end has shown already. */
	} else {
		/* The ops for a chain of tail calls take the room of later events. */
		if (!count || has_values ||
		    count > (size_t)(now->end - now->next) / RING_EVENT_SIZE ||
		    !can_end(now, in, count, time))
			return false;
		now->end -= (count - 1) * RING_EVENT_SIZE;
		while (count--)
			end_call(now, in, time, false);
	}
	now->next = after;
	return true;
}

ALWAYS_INLINE bool take_zone_event(struct progress *now, const struct setting *in, uint32_t tag,
                                   uint64_t time)
{
	const uint8_t *after = now->next + RING_EVENT_SIZE;

	if (is_zone_end(tag)) {
		if (UNLIKELY(!ends_top_zone(&in->zones, now->top, sp_at(now->next), tag) ||
		             !can_end(now, in, 1, time)))
			return false;
		end_call(now, in, time, false);
	} else {
		if (UNLIKELY(now->top == in->last))
			return false;
		after = prepare_zone_frame(&in->zones, now->top, now->next, tag, in->ring_end);

		uint32_t id = tag_id(now->top[1].tag);
		if (UNLIKELY(!after || (id - 1) << TAG_ID_SHIFT >= in->id_range ||
		             ((in->duty & FILTERS) &&
		              !passes(&in->passage, &in->functions[id].rule))))
			return false;
		begin_call(now, in, id, time, false);
	}
	now->next = after;
	return true;
}

ALWAYS_INLINE bool take_event(struct progress *now, const struct setting *in, uint64_t time)
{
	uint32_t tag = tag_at(now->next);
	uint64_t earliest = now->time + (tag & TAG_EXIT) / TAG_EXIT * MIN_CALL_TIME;

	time = (int64_t)time < (int64_t)earliest ? earliest : time;
	if (UNLIKELY((in->duty & WRITES) && time - now->time >= LONG_TIME))
		return false;
	if ((in->duty & TAKES_ZONES) && (tag & TAG_NOTE))
		return take_zone_event(now, in, tag, time);
	if ((in->duty & TAKES_VALUES) && (tag & TAG_VALUES))
		return tag & TAG_KIND_MASK ? take_exit(now, in, tag ^ TAG_VALUES, time, true)
		                           : take_entry(now, in, tag, time, true);
	return tag & (TAG_KIND_MASK | TAG_VALUES) ? take_exit(now, in, tag, time, false)
	                                          : take_entry(now, in, tag, time, false);
}

/* Returns whether it has gone as far as its room allowed. */
ALWAYS_INLINE bool take_run(struct drain *drain, struct run *run, struct passage passage,
                            enum duty duty)
{
	struct nest *nest = &drain->consumer->nest;
	struct stack *stack = nest->stack;
	const uint64_t paused = stack->calls.paused, until = run->until - paused;
	const struct setting in = {
		duty,
		drain,
		nest->record_filter.planner->functions.items,
		passage,
		.floor = duty & FILTERS ? stack->top : stack->frames + !(duty & TAKES_ZONES),
		.last = stack->top + MIN((size_t)(stack->last - stack->top), passage.levels),
		.ring_end = run->end,
		.has_fibers = nest->space->has_fibers,
		.id_range = (run->function_count - 1) << TAG_ID_SHIFT,
		.zones = zone_setting_of(drain->consumer),
	};
	struct progress now = { run->next, run->end, nest->time - paused, stack->top,
		                .call = stack->calls.calls.items + stack->calls.calls.count };
	struct tick_clock clock = run->clock;

	clock.anchor.time -= paused;
	if (duty & WRITES) {
		size_t room =
			burst_begin(&nest->record_filter.writer, &now.burst, duty & TAKES_VALUES);

		/* Each event takes less than LONG_TIME, so none of these can be too late. */
		room = MIN(room, (until - now.time) / LONG_TIME);
		now.end = now.next + MIN((size_t)(now.end - now.next), room * RING_EVENT_SIZE);
	}
	while (LIKELY(now.next < now.end)) {
		uint64_t time = time_at(&clock, now.next);

		__builtin_prefetch(now.next + PREFETCH_DISTANCE);
		if (UNLIKELY((!(duty & WRITES) && (int64_t)time > (int64_t)until) ||
		             !take_event(&now, &in, time)))
			break;
	}

	bool has_moved = now.next != run->next;
	run->next = now.next;
	stack->top = now.top;
	nest->time = now.time + paused;

	struct open_call *first_new = complete_calls(stack, in.floor, now.call);
	if (duty & WRITES)
		burst_end(&nest->record_filter.writer, &now.burst, nest->time, now.call);
	if (duty & FILTERS)
		record_filter_adopt(&nest->record_filter, stack, first_new, now.call,
		                    duty & WRITES);
	return has_moved && now.next >= now.end;
}

#define DEFINE_VARIANT(name, duty)                                                                 \
	static __attribute__((noinline)) bool name(struct drain *drain, struct run *run,           \
	                                           struct passage passage)                         \
	{                                                                                          \
		return take_run(drain, run, passage, duty);                                        \
	}

#define DEFINE_LOOP(name, duty)                                                                    \
	DEFINE_VARIANT(name##_alone, duty)                                                         \
	DEFINE_VARIANT(name##_and_zones, (duty) | TAKES_ZONES)                                     \
	static bool name(struct drain *drain, struct run *run, struct passage passage)             \
	{                                                                                          \
		return drain->consumer->nest.stack->zones ? name##_and_zones(drain, run, passage)  \
		                                          : name##_alone(drain, run, passage);     \
	}

DEFINE_LOOP(write_calls, WRITES)
DEFINE_LOOP(write_calls_with_values, WRITES | TAKES_VALUES)
DEFINE_LOOP(write_filtered_calls, WRITES | TAKES_VALUES | FILTERS)
DEFINE_LOOP(drop_short_calls, FILTERS)

static bool take_one_run(struct drain *drain, struct run *run)
{
	struct nest *nest = &drain->consumer->nest;
	struct stack *stack = nest->stack;
	struct passage passage = { .levels = UNLIMITED_DEPTH };
	size_t open_count = stack->calls.calls.count;

	if (!(stack_depth(stack) || stack->zones) ||
	    !(nest->record_filter.is_filtered
	              ? record_filter_find_passage(&nest->record_filter, stack, &passage)
	              : open_count == stack_depth(stack)) ||
	    !ARRAY_RESERVE(&stack->calls.calls,
	                   open_count + 1 + (size_t)(stack->last - stack->top)))
		return false;
	if (passage.min_time)
		return drop_short_calls(drain, run, passage);
	if (!(open_count || stack->zones) || nest->record_filter.writer.time != nest->time)
		return false;
	if (nest->record_filter.is_filtered)
		return write_filtered_calls(drain, run, passage);
	return nest->record_filter.writer.values.size ? write_calls_with_values(drain, run, passage)
	                                              : write_calls(drain, run, passage);
}

/* One event that the filter must see, and whose nesting is plain all the same. */
static bool filter_event(struct nest *nest, const struct run *run)
{
	struct stack *stack = nest->stack;
	uint64_t sp = sp_at(run->next), time = time_at(&run->clock, run->next);
	uint32_t tag = tag_at(run->next);

	time = MAX(time, nest->time + (tag & TAG_EXIT ? MIN_CALL_TIME : 0));
	if (time > run->until || !stack_depth(stack))
		return false;
	if (!(tag & (TAG_KIND_MASK | TAG_VALUES)) && stack->top != stack->last &&
	    tag_id(tag) - 1 < run->function_count - 1 &&
	    prepare_frame(stack->top, sp, tag, nest->record_filter.planner->functions.items)) {
		stack->top++;
		record_filter_enter_slowly(&nest->record_filter, stack, tag, time, NULL, 0);
	} else if (frames_ended(stack->top, sp, tag) == 1) {
		stack->top--;
		record_filter_exit_filtered(&nest->record_filter, stack, time, 0, NULL);
	} else {
		return false;
	}
	nest->time = time;
	return true;
}

void take_plain_events(struct drain *drain, struct run *run)
{
	struct nest *nest = &drain->consumer->nest;

	if (!run->function_count || run->until < nest->time || nest_is_crowded(nest))
		return;
	while (run->next < run->end) {
		if (take_one_run(drain, run))
			continue;
		if (!nest->record_filter.is_filtered)
			break;
		if (filter_event(nest, run))
			run->next += RING_EVENT_SIZE;
		else if (!filter_zone_event(drain->consumer, run))
			break;
	}
}
