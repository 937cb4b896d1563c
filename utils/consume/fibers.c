#include "consume/fibers.h"

#include <errno.h>

#include "consume/frames.h"

enum {
	FIRST_CALL_SLACK = 64, /* the first function may return into another */
	MAX_OVERWRITTEN = 1024,
};

void catch_up_other_threads(struct nest *nest, uint64_t time)
{
	FOR_EACH(thread, &nest->space->threads)
		if (*thread != nest)
			nest->space->catch_up(*thread, time);
}

static void park(struct nest *nest, struct stack *stack)
{
	uint64_t last_callee = stack->top[1].sp;

	stack->runner = NULL;
	if (stack == nest->spare)
		return;
	stack->has_exact_anchor = nest->suspended_at != 0;
	stack->context = nest->suspended_in;
	if (!stack_depth(stack) && !stack->high && !stack->has_exact_anchor) {
		stack_free(stack);
		return;
	}
	/* The last callee may have been a handler on the alternate stack. */
	if (stack->has_exact_anchor)
		stack->anchor = nest->suspended_at;
	else if (last_callee < stack->top->sp &&
	         (stack->high ? is_within(stack, last_callee)
	                      : stack->top->sp - last_callee <= MAX_UNHOOKED_GAP))
		stack->anchor = last_callee;
	else
		stack->anchor = stack->top->sp;
	parked_insert(&nest->space->parked, stack);
}

void move_calls_to(struct nest *nest, struct stack *stack, uint64_t time)
{
	nest->time = MAX(nest->time, time);
	write_switch(&nest->record_filter.writer, &stack->calls, nest->time);
	nest->stack = stack;
}

void leave_generator(struct nest *nest, uint64_t time)
{
	struct stack *stack = nest->stack;

	if (!stack->resumer)
		return;
	/* Only Python calls can be suspended. The end of any other has not shown. */
	while (stack_depth(stack) && !function_of_frame(nest, stack->top)->is_python)
		close_frames(nest, stack_depth(stack) - 1, CALL_UNWOUND, time);
	move_calls_to(nest, stack->resumer, time);
	stack->resumer = NULL;
	stack->runner = NULL;
}

static void enter_stack(struct nest *nest, struct stack *stack, uint64_t time)
{
	struct stack *left = nest->stack;

	move_calls_to(nest, stack, time);
	stack->runner = nest;
	park(nest, left);
	nest->suspended_at = 0;
}

void run_stack(struct nest *nest, struct stack *stack, uint64_t time)
{
	if (stack == nest->stack)
		return;
	/* Another thread has left it without a sign. */
	if (stack->runner) {
		struct nest *other = stack->runner;

		while (other->stack->resumer)
			leave_generator(other, other->time);
		stack->has_exact_anchor = false;
		other->suspended_at =
			stack_depth(stack) ? 0 : 1; /* keeps an empty one from being freed */
		enter_stack(other, other->spare, other->time);
	}
	if (stack->is_parked)
		parked_remove(&nest->space->parked, stack);
	enter_stack(nest, stack, time);
}

void switch_to(struct nest *nest, struct stack *stack, uint64_t time)
{
	if (stack == nest->stack)
		return;
	nest->space->has_fibers = true;
	if (stack == nest->home) {
		run_stack(nest, stack, nest->time);
		return;
	}
	if (nest->stack != nest->home)
		write_pause(&nest->record_filter.writer, nest->time, MAX(nest->time, time));
	run_stack(nest, stack, time);
}

void abandon_stack(struct nest *nest, struct stack *stack, unsigned flags)
{
	struct stack *running = nest->stack;

	if (stack->is_parked)
		parked_remove(&nest->space->parked, stack);
	if (stack_depth(stack)) {
		write_switch(&nest->record_filter.writer, &stack->calls, nest->time);
		nest->stack = stack;
		close_frames(nest, 0, flags, nest->time);
		write_switch(&nest->record_filter.writer, &running->calls, nest->time);
		nest->stack = running;
	}
	stack_free(stack);
}

static struct stack *take_overwritten(struct stack_space *space, struct stack **entry)
{
	struct stack *stack = *entry;

	memmove(entry, entry + 1,
	        (size_t)(&ARRAY_LAST(&space->overwritten) - entry) * sizeof(void *));
	space->overwritten.count--;
	return stack;
}

void set_aside(struct nest *nest, struct stack *stack)
{
	struct stack_space *space = nest->space;

	if (!stack || !stack->is_parked || stack->high)
		return;
	parked_remove(&space->parked, stack);
	if (space->overwritten.count == MAX_OVERWRITTEN)
		abandon_stack(nest, take_overwritten(space, space->overwritten.items),
		              CALL_UNWOUND);
	if (!stack_depth(stack) || !ARRAY_PUSH(&space->overwritten, stack))
		abandon_stack(nest, stack, CALL_UNWOUND);
}

static uint64_t base_of(const struct stack *stack)
{
	return stack->ceiling != UINT64_MAX ? stack->ceiling - FIRST_CALL_SLACK
	       : stack_depth(stack)         ? stack->frames[1].sp
	                                    : stack->anchor;
}

/* The running stack has taken the place of any parked one that began at the same address. */
static void set_aside_overlapping(struct nest *nest)
{
	uint64_t base = base_of(nest->stack);
	struct stack *lower, *higher;

	parked_neighbours(nest->space->parked, base, &lower, &higher);
	if (lower &&
	    base_of(lower) + (lower->ceiling != UINT64_MAX ? FIRST_CALL_SLACK : NEAR) > base &&
	    (!lower->floor || base_of(lower) < base + NEAR))
		set_aside(nest, lower);
}

/* Threads that have died, or are yet to come, may be listed with the same stack. */
static struct nest *thread_whose_stack_has(const struct stack_space *space, uint64_t address,
                                           uint64_t time)
{
	struct nest *owner = NULL;

	FOR_EACH(thread, &space->threads)
		if (is_within((*thread)->home, address) && (*thread)->start <= time &&
		    (!owner || (*thread)->start > owner->start))
			owner = *thread;
	return owner;
}

static void find_holder(struct stack_space *space, struct stack *stack, uint64_t sp, uint64_t time)
{
	struct nest *owner = thread_whose_stack_has(space, sp, time);
	size_t depth = owner ? stack_position(owner->home, sp).depth : 0;

	if (!depth)
		return;
	stack->holder = depth - MIN(owner->home->frames[depth].chain, depth - 1);
	/* No callee of this frame was in its array: that was one of an earlier call. */
	if (depth == stack_depth(owner->home) && sp - owner->home->top[1].sp <= MAX_UNHOOKED_GAP)
		owner->home->top[1].sp = 0;
	stack->holder_stack = owner->home->calls.id;
	owner->home->frames[stack->holder].marks |= FRAME_HOLDS_STACK;
	if (stack->is_hand_made &&
	    !(nest_is_crowded(owner) && owner->crowded_depth < stack->holder))
		owner->crowded_depth = stack->holder;
}

bool has_lost_holder(const struct stack_space *space, const struct stack *stack, uint64_t time)
{
	if (!stack || !stack->holder)
		return false;

	const struct nest *owner = thread_whose_stack_has(space, base_of(stack), time);
	if (!owner || owner->home->calls.id != stack->holder_stack)
		return true;
	return owner->time <= time &&
	       (stack_depth(owner->home) < stack->holder ||
	        !(owner->home->frames[stack->holder].marks & FRAME_HOLDS_STACK));
}

size_t start_stack(struct nest *nest, uint64_t sp, enum arrival arrival, uint64_t time)
{
	struct stack *stack = stack_create(++*nest->space->last_stack_id);

	if (!stack) {
		nest->record_filter.writer.trace->error = ENOMEM;
		return stack_depth(nest->stack);
	}
	stack->top[1].sp = stack->anchor = sp - sizeof(uint64_t);
	stack->floor = arrival == BY_CONTEXT ? nest->new_stack_low : 0;
	stack->is_hand_made = !stack->floor;
	if (stack->floor || arrival == BY_NO_CALL)
		stack->ceiling = sp + FIRST_CALL_SLACK;
	find_holder(nest->space, stack, sp, time);
	switch_to(nest, stack, time);
	set_aside_overlapping(nest);
	return 0;
}

struct stack **find_overwritten(struct stack_space *space, uint64_t sp, uint64_t context,
                                uint32_t function)
{
	for (size_t i = space->overwritten.count; i-- > 0;) {
		const struct stack *stack = space->overwritten.items[i];
		const struct frame *top = stack->top;

		if (context ? stack->has_exact_anchor && stack->anchor == sp &&
		                      stack->context == context
		    : function ? tag_id(top->tag) == function && top->sp - sp < NEAR
		               : top->sp == sp)
			return &space->overwritten.items[i];
	}
	return NULL;
}

size_t revive(struct nest *nest, struct stack **entry, uint64_t time)
{
	switch_to(nest, take_overwritten(nest->space, entry), time);
	set_aside_overlapping(nest);
	return stack_depth(nest->stack);
}
