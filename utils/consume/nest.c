#include "consume/nest.h"

#include <errno.h>

#include "consume/fibers.h"
#include "consume/frames.h"
#include "consume/generators.h"
#include "consume/stack_lookup.h"

enum {
	MAX_NESTED_ZONES = UINT16_MAX - MAX_CHAIN_LENGTH
};

bool nest_begin(struct nest *nest, struct stack_space *space, struct trace_writer *trace,
                const struct task_record *task, uint64_t stack_low, uint64_t stack_high)
{
	nest->home = stack_create(++*space->last_stack_id);
	nest->spare = stack_create(++*space->last_stack_id);
	if (!nest->home || !nest->spare || !ARRAY_PUSH(&space->threads, nest)) {
		stack_free(nest->home);
		stack_free(nest->spare);
		return false;
	}
	nest->space = space;
	nest->position = space->threads.count - 1;
	nest->time = nest->start = task->start;
	nest->stack = nest->home;
	nest->home->low = stack_low;
	nest->home->high = MAX(stack_high, 1); /* 0 would mean a fiber's, which may be freed */
	nest->home->runner = nest;
	task_writer_init(&nest->record_filter.writer, trace, task, &nest->home->calls);
	return true;
}

static void leave_space(struct nest *nest)
{
	struct stack_space *space = nest->space;
	struct nest *last = space->threads.items[--space->threads.count];

	space->threads.items[nest->position] = last;
	last->position = nest->position;
	if (space->threads.count)
		return;
	end_suspended_generators(nest);
	FOR_EACH(stack, &space->overwritten)
		abandon_stack(nest, *stack, CALL_UNWOUND);
	while (space->parked)
		abandon_stack(nest, space->parked, CALL_UNFINISHED);
	free(space->overwritten.items);
	free(space->threads.items);
}

void nest_end(struct nest *nest, uint64_t process_end)
{
	struct stack *home = nest->home;
	bool is_home_borrowed = home->runner && home->runner != nest;
	unsigned flags = nest->is_exiting ? CALL_UNWOUND : CALL_UNFINISHED;

	if (!nest->is_exiting && stack_depth(nest->stack))
		nest->time = MAX(nest->time, process_end);

	/* The calls that it was in come first, since they tell where a crash happened. */
	end_running_generators(nest, flags);
	if (nest->space->threads.count == 1)
		close_frames(nest, 0, flags, nest->time);
	run_stack(nest, is_home_borrowed ? nest->spare : home, nest->time);
	close_frames(nest, 0, flags, nest->time);
	leave_space(nest);
	task_writer_flush(&nest->record_filter.writer);
	task_writer_free(&nest->record_filter.writer);
	if (is_home_borrowed)
		home->low = home->high = 0;
	else
		stack_free(home);
	stack_free(nest->spare);
}

static bool push_frame(struct nest *nest, uint64_t sp, uint32_t tag)
{
	struct stack *stack = nest->stack;
	uint16_t chain = stack->top->sp == sp ? stack->top->chain + 1 : 0;

	nest->is_too_deep |= stack_depth(stack) + 2 >= MAX_DEPTH;
	if (nest->is_too_deep)
		return false;
	if ((stack->top == stack->last && !stack_grow(stack)) ||
	    (is_zone(tag) && !stack_allow_zones(stack))) {
		nest->record_filter.writer.trace->error = ENOMEM;
		return false;
	}
	if (stack_depth(stack) && sp > stack->top->sp)
		stack->unordered_from = stack_depth(stack) + 1;
	if (stack->top->sp - sp > SEGMENT_GAP && !is_segmented(stack) && may_split_stack(nest))
		stack->segmented_from = stack_depth(stack) + 1;
	*++stack->top = (struct frame){ .sp = sp, .tag = tag, .chain = chain };
	if (is_zone(tag))
		stack->zones[stack_depth(stack)] = (struct zone_start){ .sp = INHERITED_ZONE };
	return true;
}

static bool is_inlined(uint32_t tag)
{
	return (tag & (TAG_ZONE | TAG_SHARES_FRAME)) == (TAG_BY_NAME | TAG_SHARES_FRAME);
}

/* clang calls no exit hook when an exception passes. That shows when the function is entered again.
 */
static void close_suspect(struct nest *nest, uint32_t tag)
{
	for (const struct frame *frame = nest->stack->top; frame->marks & FRAME_SUSPECT; frame--) {
		if (tag_id(frame->tag) == tag_id(tag)) {
			close_frames(nest, (size_t)(frame - 1 - nest->stack->frames), CALL_UNWOUND,
			             nest->time);
			return;
		}
	}
}

/* Zones and inlined calls may stand between the entry and the call that jumps. */
static bool is_tail_call(const struct nest *nest, uint64_t sp)
{
	const struct frame *frame = nest->stack->top;

	while (frame->chain && (frame->tag & TAG_BY_NAME))
		frame--;
	return frame->sp == sp &&
	       makes_tail_call(frame, nest->record_filter.planner->functions.items);
}

/* The stack pointer for what has no frame of its own, and begins at `sp`. */
static uint64_t host_of(const struct stack *stack, uint64_t sp)
{
	return stack_depth(stack) ? stack->top->sp : stack->high ? MAX(sp, stack->high - 1) : sp;
}

static void enter(struct nest *nest, uint64_t sp, uint32_t tag, uint64_t time,
                  const struct bytes *values, unsigned flags)
{
	tag |= is_tail_call(nest, sp) ? TAG_SHARES_FRAME : 0;

	bool shares_frame = tag & TAG_SHARES_FRAME;

	/* A handler runs inside whatever it interrupts, even on an alternate stack. */
	if (shares_frame || (tag & TAG_CALLER_MASK) != CALLER_SIGNAL) {
		size_t callers = find_stack(nest, sp + !shares_frame, arrival_of(tag), time);

		/* It may have come from another stack, which it left without a sign. */
		if (is_tail_call(nest, sp))
			tag |= TAG_SHARES_FRAME;
		else
			close_frames(nest, callers, CALL_UNWOUND, time);
	}
	if (is_inlined(tag)) {
		close_suspect(nest, tag);
		/* A Python call from before the attach may be anywhere above. */
		if (nest->record_filter.planner->functions.items[tag_id(tag)].is_python)
			sp = host_of(nest->stack, sp);
		else if (stack_depth(nest->stack))
			sp = nest->stack->top->sp;
	}
	nest->time = MAX(nest->time, time);
	/* An interpreter that runs on tail calls would otherwise nest without end. */
	if (nest->stack->top->sp == sp && nest->stack->top->chain >= MAX_CHAIN_LENGTH)
		pop_frame(nest, 0, NULL);
	if (!push_frame(nest, sp, tag))
		return;
	if (flags)
		record_filter_enter_slowly(&nest->record_filter, nest->stack, tag, nest->time,
		                           values, flags);
	else
		record_filter_enter(&nest->record_filter, nest->stack, tag, nest->time, values);
}

void nest_enter(struct nest *nest, uint64_t sp, uint32_t tag, uint64_t time,
                const struct bytes *values)
{
	enter(nest, sp, tag, time, values, 0);
}

void nest_enter_untimed(struct nest *nest, uint64_t sp, uint32_t tag, uint64_t time)
{
	enter(nest, sp, tag, time, NULL, CALL_UNTIMED);
}

void nest_exit(struct nest *nest, uint64_t sp, uint32_t function, uint64_t time,
               struct result_source *result)
{
	size_t depth = find_frame(nest, sp, 0, time);

	/* Without a frame it is of a call that was not sent, or whose end has shown already. */
	if (!depth)
		return;
	close_frames(nest, depth, CALL_UNWOUND, time);
	nest->time = MAX(nest->time + MIN_CALL_TIME, time);

	/* One whose end may not have shown may have returned long ago, and this exit be another's.
	 */
	bool is_sure = function == ANY_FUNCTION || !(nest->stack->top->tag & TAG_NO_EXIT) ||
	               tag_id(nest->stack->top->tag) == function;
	for (bool shares_frame = true; shares_frame && nest->stack->top->sp == sp;) {
		const struct frame *frame = nest->stack->top;

		shares_frame = frame->tag & TAG_SHARES_FRAME;
		if (is_sure)
			pop_frame(nest, 0,
			          result ? result->encode(result, tag_id(frame->tag)) : NULL);
		else
			close_frames(nest, stack_depth(nest->stack) - 1, CALL_UNWOUND, time);
	}
}

void nest_exit_by_name(struct nest *nest, uint64_t sp, uint32_t tag, uint64_t time,
                       struct result_source *result)
{
	size_t depth = find_frame(nest, sp, tag_id(tag), time);

	if (!depth)
		return;
	close_frames(nest, depth, CALL_UNWOUND, time);
	nest->time = MAX(nest->time + MIN_CALL_TIME, time);
	if ((tag & TAG_NO_EXIT) || (nest->stack->top->marks & FRAME_DOOMED))
		pop_frame(nest, CALL_UNWOUND, NULL);
	else
		pop_frame(nest, 0, result ? result->encode(result, tag_id(tag)) : NULL);
}

void nest_arrive(struct nest *nest, uint64_t sp, uint32_t tag, uint64_t time)
{
	close_frames(nest, find_stack(nest, sp, arrival_of(tag), time), CALL_UNWOUND, time);
}

bool nest_settle_left_zone(struct nest *nest, struct zone_start start, uint64_t time)
{
	size_t depth = nest->stack->zones
	                       ? find_left_zone(nest->stack, stack_depth(nest->stack), start)
	                       : 0;

	if (depth && nest->stack->zones[depth].key != start.key)
		return false;
	if (depth)
		close_frames(nest, depth - 1, CALL_UNWOUND, time);
	return true;
}

void nest_begin_zone(struct nest *nest, struct zone_start start, uint32_t tag, uint64_t time)
{
	struct stack *stack = nest->stack;
	uint64_t host = host_of(stack, start.sp);

	nest->time = MAX(nest->time, time);
	if (stack->top->chain >= MAX_NESTED_ZONES)
		pop_frame(nest, CALL_UNWOUND, NULL);
	if (!push_frame(nest, host, tag | TAG_ZONE | TAG_SHARES_FRAME))
		return;
	record_filter_enter(&nest->record_filter, stack, tag, nest->time, NULL);
	stack->zones[stack_depth(stack)] = start;
}

bool nest_end_zone(struct nest *nest, uint64_t key, uint64_t time)
{
	struct stack *stack = nest->stack;

	for (size_t depth = stack_depth(stack); stack->zones && is_zone(stack->frames[depth].tag);
	     depth--) {
		if (stack->zones[depth].key == key || stack->zones[depth].sp == INHERITED_ZONE) {
			close_frames(nest, depth, CALL_UNWOUND, time);
			close_frames(nest, depth - 1, 0, time);
			return true;
		}
	}
	return false;
}

/* Those of functions that are not hooked, which a jump to `sp` leaves. */
static void leave_zones(struct nest *nest, uint64_t sp)
{
	struct stack *stack = nest->stack;

	while (stack->zones && is_zone(stack->top->tag) && stack->zones[stack_depth(stack)].sp < sp)
		pop_frame(nest, CALL_UNWOUND, NULL);
}

/* Control continues in the top frame, or in a function that is inlined there. */
static void land(struct nest *nest, enum ring_note note)
{
	struct stack *stack = nest->stack;

	/* A function that calls setjmp is never inlined. */
	while (note == NOTE_JUMP && is_inlined(stack->top->tag) && stack->top->chain)
		pop_frame(nest, CALL_UNWOUND, NULL);
	for (struct frame *frame = stack->top; frame > stack->frames && frame->sp == stack->top->sp;
	     frame--)
		frame->marks = (frame->marks & FRAME_HOLDS_STACK) |
		               (!(frame->tag & TAG_BY_NAME) ? 0
		                : note == NOTE_CLEANUP      ? FRAME_DOOMED
		                : is_inlined(frame->tag)    ? FRAME_SUSPECT
		                                            : 0);
}

void nest_note(struct nest *nest, enum ring_note note, uint64_t sp, uint64_t time)
{
	struct stack *stack = nest->stack;

	if (note == NOTE_CONTEXT || note == NOTE_NEW_STACK) {
		nest->context = note == NOTE_CONTEXT ? sp : 0;
		nest->new_stack_low = note == NOTE_NEW_STACK ? sp : 0;
		return;
	}
	if (note == NOTE_THREAD_EXIT) {
		nest->is_exiting = true;
		nest->time = MAX(nest->time, time);
		return;
	}
	if (note == NOTE_UNHOOKED) {
		for (struct frame *frame = stack->top; frame > stack->frames && frame->sp == sp;
		     frame--)
			frame->tag |= frame->tag & TAG_BY_NAME ? 0 : TAG_NO_EXIT;
		return;
	}
	if (note == NOTE_RETURNED) {
		const struct frame *frame = &stack->frames[stack_position(stack, sp).depth];

		/* Another call may have taken its place since. */
		if (runs_at_home(nest) && frame->sp == sp && (frame->tag & TAG_NO_EXIT))
			close_frames(nest, stack_position(stack, sp + 1).depth, CALL_UNWOUND, time);
		return;
	}
	if (note == NOTE_HANDLER) {
		nest->handler_sp = sp;
		return;
	}
	if (note == NOTE_INTERRUPTED) {
		/* A library call has returned one word before its exit is sent. */
		if (!is_tail_call(nest, nest->handler_sp))
			close_frames(nest,
			             find_stack(nest, sp - sizeof(uint64_t), BY_INTERRUPTION, time),
			             CALL_UNWOUND, time);
		return;
	}
	if (note == NOTE_SUSPEND) {
		/* The call of swapcontext itself, if it is traced, has its return address just
		 * below. */
		close_frames(nest, find_stack(nest, sp - sizeof(uint64_t), BY_HOOKED_CALL, time),
		             CALL_UNWOUND, time);
		nest->suspended_at = sp;
		nest->suspended_in = nest->context;
		return;
	}
	nest->time = MAX(nest->time, time);
	nest->leap_origin = stack->calls.id;
	close_frames(nest, find_stack(nest, sp, note == NOTE_SWITCH ? BY_CONTEXT : BY_JUMP, time),
	             CALL_UNWOUND, time);
	if (note != NOTE_SWITCH) {
		leave_zones(nest, sp);
		land(nest, note);
	}
	nest->leap_time = nest->time;
	nest->suspended_at = 0;
}

static void keep_hooks_of(const struct nest *nest, const struct stack *stack)
{
	for (const struct frame *frame = stack->top; frame > stack->frames; frame--)
		function_of_frame(nest, frame)->stays_hooked |= !(frame->tag & TAG_WHILE_OFF);
}

static void keep_hooks_of_parked(const struct nest *nest, const struct stack *root)
{
	for (; root; root = root->higher) {
		keep_hooks_of(nest, root);
		keep_hooks_of_parked(nest, root->lower);
	}
}

void nest_keep_hooks(struct nest *nest)
{
	keep_hooks_of(nest, nest->stack);
	if (nest == nest->space->threads.items[0])
		keep_hooks_of_parked(nest, nest->space->parked);
}

void nest_inherit(struct nest *nest, const struct frame *frames, size_t count)
{
	if (count)
		find_stack(nest, frames[0].sp, BY_UNHOOKED_CALL, nest->time);
	for (size_t i = 0; i < count && push_frame(nest, frames[i].sp, frames[i].tag); i++)
		record_filter_enter_slowly(&nest->record_filter, nest->stack, frames[i].tag,
		                           nest->time, NULL, CALL_INHERITED);
}
