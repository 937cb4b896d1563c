/*
 * These loops must keep up with the program, so they do the work of nest.c and of the writer
 * themselves, in registers. Whatever would need a call is left to others.
 */
#include "record/plain_events.h"

enum {
	PREFETCH_DISTANCE = 1024
};

/* Fills in the frame after `top`, for which there must be room, unless the call is no plain one. */
static inline bool prepare_frame(struct frame *top, uint64_t sp, uint32_t tag)
{
	if (LIKELY(!(tag & TAG_SHARES_FRAME))) {
		if (top->sp - sp - 1 >= CLOSE_BELOW || (tag & TAG_CALLER_MASK) == CALLER_NONE)
			return false;
		top[1] = (struct frame){ sp, tag, 0, 0 };
		return true;
	}
	if (top->chain >= LONGEST_CHAIN ||
	    (tag & TAG_BY_NAME ? top->sp - sp >= CLOSE_BELOW || top->marks : top->sp != sp))
		return false;
	top[1] = (struct frame){ top->sp, tag, top->chain + 1, 0 };
	return true;
}

static inline bool is_plain_exit(const struct frame *top, uint64_t sp, uint32_t tag)
{
	if (LIKELY((tag & ~(uint32_t)TAG_VALUES) == TAG_EXIT))
		return top->sp == sp && !(top->tag & (TAG_BY_NAME | TAG_NO_EXIT));
	return (tag & (TAG_KIND_MASK | TAG_BY_NAME)) == (TAG_EXIT | TAG_BY_NAME) &&
	       (top->tag & TAG_BY_NAME) && tag_id(top->tag) == tag_id(tag) &&
	       top->sp - sp < CLOSE_BELOW && !top->marks;
}

static inline bool names_function(const struct run *run, uint32_t tag)
{
	return tag_id(tag) - 1 < run->function_count - 1;
}

/* It is compiled twice, since the registers do not suffice for values. */
static inline __attribute__((always_inline)) const uint8_t *
write_run(struct drain *drain, const struct run *given, bool takes_values)
{
	struct nest *nest = &drain->task->nest;
	struct stack *stack = nest->stack;
	struct frame *top = stack->top, *const last = stack->last,
		     *const outermost = stack->frames + 1;
	const struct traced_function *functions = nest->sink.planner->functions.items;
	const uint64_t paused = stack->calls.paused;
	const struct run run = *given;
	struct burst burst;
	size_t room = burst_begin(&nest->sink.writer, &burst);
	const uint8_t *next = run.next,
		      *end = next + MIN((size_t)(run.end - next), room * RING_EVENT_SIZE);

	while (next < end) {
		uint64_t sp = sp_at(next), time = time_at(&run.clock, next), extra = 0;
		uint32_t tag = tag_at(next);

		__builtin_prefetch(next + PREFETCH_DISTANCE);
		if (UNLIKELY(!burst_can_reach(&burst, time) || time > run.until ||
		             (!takes_values && (tag & TAG_VALUES))))
			break;
		if (!(tag & TAG_KIND_MASK)) {
			if (UNLIKELY(top == last || !names_function(&run, tag) ||
			             !prepare_frame(top, sp, tag)))
				break;
			if (takes_values && (tag & TAG_VALUES) &&
			    !(extra = take_values(drain, functions, next + RING_EVENT_SIZE, run.end,
			                          tag_id(tag), true)))
				break;
			top++;
			burst_entry(&burst, tag_id(tag), extra, time, paused);
		} else {
			if (UNLIKELY(!is_plain_exit(top, sp, tag) || top == outermost))
				break;
			if (UNLIKELY(top->chain && !(tag & TAG_BY_NAME))) {
				if ((tag & TAG_VALUES) || top - top->chain <= outermost ||
				    top->chain >= (end - next) / RING_EVENT_SIZE)
					break;
				for (; top->chain; top--, end -= RING_EVENT_SIZE)
					burst_exit(&burst, false, time, paused);
			}
			if (takes_values && (tag & TAG_VALUES) &&
			    !(extra = take_values(drain, functions, next + RING_EVENT_SIZE, run.end,
			                          tag_id(top->tag), false)))
				break;
			top--;
			burst_exit(&burst, extra, time, paused);
		}
		next += RING_EVENT_SIZE + extra;
	}
	burst_end(&nest->sink.writer, &burst);
	stack->top = top;
	nest->time = burst.time;
	return next;
}

static __attribute__((noinline)) const uint8_t *write_calls(struct drain *drain,
                                                            const struct run *run)
{
	return write_run(drain, run, false);
}

static __attribute__((noinline)) const uint8_t *write_calls_with_values(struct drain *drain,
                                                                        const struct run *run)
{
	return write_run(drain, run, true);
}

static const uint8_t *filter_calls(struct nest *nest, const struct run run)
{
	struct stack *stack = nest->stack;
	const uint8_t *next = run.next;

	for (; next < run.end && stack->top->sp; next += RING_EVENT_SIZE) {
		uint64_t sp = sp_at(next), time = time_at(&run.clock, next);
		uint32_t tag = tag_at(next),
			 kind = tag & (TAG_KIND_MASK | TAG_VALUES | TAG_SHARES_FRAME);

		__builtin_prefetch(next + PREFETCH_DISTANCE);
		if (time < nest->time || time > run.until)
			break;
		if (kind == TAG_ENTRY && stack->top != stack->last && names_function(&run, tag) &&
		    prepare_frame(stack->top, sp, tag)) {
			stack->top++;
			sink_enter(&nest->sink, true, stack, tag, time, NULL);
		} else if (kind == TAG_EXIT && is_plain_exit(stack->top, sp, tag) &&
		           !stack->top->chain) {
			stack->top--;
			sink_exit(&nest->sink, true, stack, time, 0, NULL);
		} else {
			break;
		}
		nest->time = time;
	}
	return next;
}

const uint8_t *take_plain_events(struct drain *drain, const struct run *run)
{
	struct nest *nest = &drain->task->nest;
	struct stack *stack = nest->stack;

	if (!run->function_count || nest_is_crowded(nest))
		return run->next;
	if (nest->sink.is_filtered)
		return filter_calls(nest, *run);
	if (!stack_depth(stack) || stack->calls.calls.count != stack_depth(stack) ||
	    nest->sink.writer.time != nest->time ||
	    !ARRAY_RESERVE(&stack->calls.calls, (size_t)(stack->last - stack->frames)))
		return run->next;
	return nest->sink.writer.values.size ? write_calls_with_values(drain, run)
	                                     : write_calls(drain, run);
}
