/*
 * This loop must keep up with a program that makes a call every few nanoseconds. It works out no
 * times, and only adds up weights. Those calls that are open after the run then get the times that
 * a reader will come to.
 */
#include "consume/fast_run.h"

#include <errno.h>
#include <stdatomic.h>

#include "consume/fibers.h"
#include "consume/frames.h"

/* In a slow run the hooks are slow too, but by no more than this. */
#define MAX_HOOK_EXCESS 1.5

enum {
	MAX_RUN_EVENTS = ENTRIES_PER_CLOCK_READ + 1,
	MAX_OLDER_CALLS = 64, /* that end in one run */

	/* The next run's events come from another core's cache meanwhile. */
	PREFETCH_DISTANCE = (MAX_RUN_EVENTS + 64) * RING_EVENT_SIZE,
};

/* The sums of the run's weights as a call began and ended. */
typedef uint64_t call_extent; /* the first is in the high half */

/* An open call. The loop has only the low halves of the slots. */
struct run_call {
	union {
		struct {
			uint32_t sp, tag;
		};
		uint64_t event_word;
	};
	uint64_t start;       /* the sum of the weights, in the high half */
	call_extent *callees; /* those that have ended, up to its open callee's */
	uint32_t weight;
	uint32_t entry_op; /* the low half of its address */
};

struct run_state {
	struct consumer *consumer;
	struct stack *stack;
	uint64_t window; /* the high half of all the run's slots */
	uint64_t clock;  /* the stack's, as the run began */

	/* The innermost call that was open before the run, and still is. */
	struct run_call *oldest, *deepest; /* the second is as far as newer ones may go */
	struct frame *oldest_frame;
	size_t oldest_depth;
	uint64_t oldest_children; /* up to the start of the run */

	uint64_t function_count;
	const uint8_t *event;
	struct run_call *call;
	call_extent *ended;
	uint32_t *first_op, *next_op;
	uint32_t weight;

	struct run_call calls[MAX_OLDER_CALLS + MAX_NEWER_CALLS];
	call_extent extents[MAX_RUN_EVENTS + 1];
};

static inline uint32_t weight_of(struct consumer *consumer, uint32_t id)
{
	uint32_t weight = consumer->weights.slots[id].weight;

	return LIKELY(weight) ? weight : weigh_function(consumer, id);
}

static void resume_older_call(struct run_state *run, struct run_call *place, struct frame *frame,
                              size_t depth)
{
	const struct open_call *call = &run->stack->calls.calls.items[depth];

	*place = (struct run_call){
		.sp = (uint32_t)MIN(frame->sp - MIN(frame->sp, run->window), UINT32_MAX),
		.tag = call->function << TAG_ID_SHIFT,
		.weight = weight_of(run->consumer, call->function),
		.callees = run->extents,
	};
	run->oldest = place;
	run->deepest = place + MAX_NEWER_CALLS;
	run->oldest_frame = frame;
	run->oldest_depth = depth;
	run->oldest_children = call->children;
}

/* Whether the loop can end the oldest call. Its caller then takes its place. */
static bool leave_oldest(struct run_state *run)
{
	struct frame *frame = run->oldest_frame;

	if (run->oldest == run->calls || !run->oldest_depth ||
	    !is_ordered_frame(&run->consumer->nest, frame) ||
	    !record_filter_has_written(run->stack, (size_t)(frame - run->stack->frames) - 1))
		return false;

	uint64_t time_so_far = run->clock - run->stack->calls.calls.items[run->oldest_depth].origin;
	resume_older_call(run, run->oldest - 1, frame - 1, run->oldest_depth - 1);
	run->oldest_children += time_so_far;
	return true;
}

/* Why the loop has stopped before an event. It may have taken some of the event's exits. */
enum stop {
	AT_END,
	AT_OLDEST_CALL,
	AT_NEW_FUNCTION,
	AT_RARE_EVENT,
};

/* It calls nothing, so that all of its state stays in registers. */
static __attribute__((noinline)) enum stop take_usual_events(struct run_state *run,
                                                             const uint8_t *end, ptrdiff_t ahead)
{
	struct weight_slot *const slots = run->consumer->weights.slots;
	const uint8_t *event = run->event;
	struct run_call *call = run->call;
	call_extent *ended = run->ended;
	uint32_t *op = run->next_op;
	uint64_t weight = run->weight;
	enum stop stop = AT_END;

	for (; event < end; event += RING_EVENT_SIZE) {
		const uint32_t returned = (uint32_t)load_word(event);

		__builtin_prefetch(event + ahead);
		for (; call->sp <= returned; call--) {
			if (UNLIKELY(call == run->oldest)) {
				stop = AT_OLDEST_CALL;
				goto done;
			}
			weight += call->weight;
			ended = call->callees;
			*ended++ = call->start | weight;
			*op++ = OP_EXIT << 8;
		}

		const uint64_t word = load_word(event + sizeof(uint64_t));
		const uint64_t id = word >> (32 + TAG_ID_SHIFT);
		if (UNLIKELY(id >= run->function_count || !slots[id].weight)) {
			stop = AT_NEW_FUNCTION;
			break;
		}
		if (UNLIKELY(call == run->deepest) ||
		    (call->sp <= (uint32_t)word &&
		     UNLIKELY(call->sp < (uint32_t)word ||
		              !slots[call->tag >> TAG_ID_SHIFT].makes_tail_calls))) {
			stop = AT_RARE_EVENT;
			break;
		}
		weight += call->weight;
		call++;
		call->event_word = word;
		call->start = weight << 32;
		call->callees = ended;
		call->weight = slots[id].weight;
		call->entry_op = (uint32_t)(uintptr_t)op;
		*op++ = entry_code((uint32_t)id, false) << 8;
	}
done:
	run->event = event;
	run->call = call;
	run->ended = ended;
	run->next_op = op;
	run->weight = (uint32_t)weight;
	return stop;
}

/* An event without an id has only exits. */
static bool meet_function(struct run_state *run)
{
	uint64_t id = load_word(run->event + sizeof(uint64_t)) >> (32 + TAG_ID_SHIFT);

	if (!id)
		run->event += RING_EVENT_SIZE;
	return !id || (id < run->function_count && weight_of(run->consumer, (uint32_t)id));
}

/* Returns the first event that it has not taken whole. To take its exits again does no harm. */
static const uint8_t *take_events(struct run_state *run, const uint8_t *first, const uint8_t *end,
                                  ptrdiff_t ahead)
{
	enum stop stop;

	run->event = first;
	do
		stop = take_usual_events(run, end, ahead);
	while (stop == AT_OLDEST_CALL ? leave_oldest(run)
	                              : stop == AT_NEW_FUNCTION && meet_function(run));
	return run->event;
}

/* A poll at the end of a run stays in the queue, but counts only once. */
static void take_as_sample(const struct run_state *run, struct poll *poll)
{
	struct traced_function *functions = run->consumer->shared->planner->functions.items;
	const struct run_call *call = run->call;
	const struct frame *frame = run->oldest_frame;

	while (call > run->oldest && call->sp <= poll->returned)
		call--;
	while (call == run->oldest && poll->returned && frame > run->stack->frames &&
	       frame->sp <= run->window + poll->returned)
		frame--;
	atomic_fetch_add_explicit(
		&functions[tag_id(call == run->oldest ? frame->tag : call->tag)].pace.polled_time,
		poll->period, memory_order_relaxed);
	poll->period = 0;
}

/* Moves the tail, and stops at each poll on the way. */
static void take_events_and_polls(struct run_state *run, const struct drain *drain, uint64_t end)
{
	struct consumer *consumer = drain->consumer;

	/* To fetch a line that the thread is yet to write would hold it up. */
	ptrdiff_t ahead = (ptrdiff_t)MIN(PREFETCH_DISTANCE, drain->head - end);
	for (;; consumer->polls.first++) {
		drop_polls_before(&consumer->polls, consumer->tail);

		struct poll *poll = nth_poll(&consumer->polls, 0);
		uint64_t stop = poll ? MIN(poll->position, end) : end;
		const uint8_t *first = drain->events + (consumer->tail & drain->mask);
		const uint8_t *rest =
			take_events(run, first, first + (stop - consumer->tail), ahead);

		consumer->tail += (uint64_t)(rest - first);
		if (poll && consumer->tail == poll->position)
			take_as_sample(run, poll);
		if (consumer->tail != stop || stop == end)
			return;
	}
}

static const uint32_t *entry_op_of(const struct run_state *run, const struct run_call *call)
{
	return run->first_op +
	       (call->entry_op - (uint32_t)(uintptr_t)run->first_op) / sizeof(uint32_t);
}

/* Each op moves the innermost call by one place. */
static uint32_t exit_count(const struct run_state *run)
{
	const struct run_call *first = &run->calls[MAX_OLDER_CALLS - 1];

	return (uint32_t)((run->next_op - run->first_op) - (run->call - first)) / 2;
}

/* The turn after the last op is in the time too, but it is the next op that adds it. */
static struct untimed_run spread_time(const struct run_state *run, uint64_t time)
{
	uint32_t op_count = (uint32_t)(run->next_op - run->first_op);
	const struct weights *weights = &run->consumer->weights;
	double usual_hooks = weights->hook_time * op_count + weights->timed_hook_time;
	double usual_calls = (double)(run->weight + run->call->weight) / WEIGHTS_PER_NANOSECOND;
	double length = (double)time;
	double hooks = MIN(usual_hooks * MIN(length / (usual_hooks + usual_calls), MAX_HOOK_EXCESS),
	                   length);

	return (struct untimed_run){
		op_count,
		(uint32_t)MIN((length - hooks) * (1 << SCALE_BITS) /
		                      (run->weight + run->call->weight),
		              UINT32_MAX),
		op_count ? (uint32_t)MIN(hooks * (1 << HOOK_TIME_BITS) / op_count, UINT32_MAX) : 0,
	};
}

/* Each is rounded as a reader does it, so that times add up across chunks too. */
static uint64_t time_of_callees(const struct untimed_run *spread, const call_extent *callee,
                                const call_extent *end)
{
	uint64_t time = 0;

	for (; callee < end; callee++)
		time += run_clock(spread, (uint32_t)*callee) - run_clock(spread, *callee >> 32);
	return time;
}

/* Gives the stack the calls that are open after the run, and their frames. */
static void keep_open_calls(struct run_state *run, const struct untimed_run *spread)
{
	struct stack *stack = run->stack;
	struct open_call *open = &stack->calls.calls.items[run->oldest_depth];
	struct frame *frame = run->oldest_frame;

	open->children = run->oldest_children;
	for (const struct run_call *call = run->oldest;; call++) {
		const bool is_last = call == run->call;
		const call_extent *end = is_last ? run->ended : call[1].callees;

		open->children += time_of_callees(spread, call->callees, end);
		if (is_last)
			break;

		const uint32_t id = tag_id(call[1].tag);
		const uint64_t origin = run->clock + run_clock(spread, call[1].start >> 32);
		const uint64_t pause = run_pause(
			spread, (uint64_t)(entry_op_of(run, call + 1) + 1 - run->first_op));
		const bool is_tail_call = call[1].sp == call->sp;

		*++open = (struct open_call){ origin + stack->calls.paused + pause, origin, 0, id,
			                      CALL_UNTIMED };
		frame[1] = (struct frame){
			.sp = run->window + call[1].sp,
			.tag = id << TAG_ID_SHIFT | (is_tail_call ? TAG_SHARES_FRAME : 0),
			.chain = is_tail_call ? frame->chain + 1 : 0,
		};
		frame++;
	}
	stack->calls.calls.count = (size_t)(open + 1 - stack->calls.calls.items);
	stack->top = frame;
}

static void keep_filter_frames(const struct run_state *run)
{
	struct stack *stack = run->stack;
	const struct open_call *calls = stack->calls.calls.items;

	stack->filter_frames.count = stack_depth(stack) - (size_t)(run->call - run->oldest);
	record_filter_adopt(&run->consumer->nest.record_filter, stack,
	                    calls + run->oldest_depth + 1, calls + stack->calls.calls.count, true);
}

/* An ordered function has no rule of its own. */
static bool is_every_call_kept(struct nest *nest)
{
	struct stack *stack = nest->stack;
	struct passage passage;

	if (!nest->record_filter.is_filtered)
		return stack->calls.calls.count == stack_depth(stack);
	return record_filter_find_passage(&nest->record_filter, stack, &passage) &&
	       record_filter_has_written_top(stack) && !passage.min_time && !passage.min_size &&
	       passage.levels == UNLIMITED_DEPTH &&
	       stack->filter_frames.count == stack_depth(stack);
}

static bool has_room_for_calls(struct stack *stack)
{
	while (stack->last - stack->top < MAX_OLDER_CALLS + MAX_NEWER_CALLS)
		if (!stack_grow(stack))
			return false;
	return stack->top->chain < MAX_CHAIN_LENGTH - MAX_NEWER_CALLS &&
	       ARRAY_RESERVE(&stack->calls.calls, stack->calls.calls.count + MAX_NEWER_CALLS);
}

void take_untimed_run(struct drain *drain, uint64_t end, uint64_t end_time)
{
	struct consumer *consumer = drain->consumer;
	struct nest *nest = &consumer->nest;
	struct task_writer *writer = &nest->record_filter.writer;
	struct stack *stack = nest->stack;
	const uint64_t first = consumer->tail;
	const uint64_t stop = MIN(MIN(end, first + (uint64_t)MAX_RUN_EVENTS * RING_EVENT_SIZE),
	                          (first | drain->mask) + 1);
	const struct untimed_event event = untimed_event_at(drain, first);
	const uint64_t slot = widen_slot(stack->high, event.returned ? event.returned : event.sp);

	if (!runs_at_home(nest) || !stack->calls.calls.count || !is_within(stack, slot) ||
	    !is_within(stack, stack->top->sp) || nest_is_crowded(nest) ||
	    !is_every_call_kept(nest) || !has_room_for_calls(stack))
		return;

	/* No initializer, which would clear the arrays. */
	struct run_state run;
	run.next_op = run.first_op = untimed_run_begin(
		writer, nest->time, 2 * (stop - first) / RING_EVENT_SIZE + MAX_OLDER_CALLS);
	if (!run.first_op || !weights_prepare(consumer)) {
		writer->trace->error = writer->trace->error ? writer->trace->error : ENOMEM;
		return;
	}
	run.consumer = consumer;
	run.stack = stack;
	run.function_count = consumer->weights.function_count;
	run.window = slot & ~(uint64_t)UINT32_MAX;
	run.clock = nest->time - stack->calls.paused;
	run.call = &run.calls[MAX_OLDER_CALLS - 1];
	run.ended = run.extents;
	run.weight = 0;
	resume_older_call(&run, run.call, stack->top, stack->calls.calls.count - 1);
	take_events_and_polls(&run, drain, stop);

	uint64_t time = end_time - MIN(nest->time, end_time);
	if (consumer->tail != end)
		time = (uint64_t)((double)time * (double)(consumer->tail - first) /
		                  (double)(end - first));

	struct untimed_run spread = spread_time(&run, time);
	weights_learn(consumer, run.first_op, &spread, time);
	keep_open_calls(&run, &spread);
	untimed_run_end(writer, &spread, run.weight, exit_count(&run));
	nest->time = writer->time;
	if (nest->record_filter.is_filtered)
		keep_filter_frames(&run);
}
