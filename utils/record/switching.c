/*
 * Which stack is a stack pointer on? Bounds are known for each thread's own, and from makecontext.
 * Of those that they allow, it is the stack with the nearest open call, unless none is near and
 * nothing says that the caller is one of them: then it is a new one.
 */
#include <errno.h>

#include "record/nest.h"

enum {
	NEAR = 4096,
	LARGEST_UNHOOKED_GAP = 12 << 10, /* on a fiber; few fibers have a stack under 16 KB */
	LARGEST_FRAME = 64 << 20,
	INLINE_SLACK = 256,
	FIRST_CALL_SLACK = 64, /* the first function may return into another */
	MOST_OVERWRITTEN = 1024,
};

struct candidate {
	struct stack *stack;
	struct position position;
};

static bool is_within(const struct stack *stack, uint64_t sp)
{
	return sp >= stack->low && sp < stack->high;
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
	                      : stack->top->sp - last_callee <= LARGEST_UNHOOKED_GAP))
		stack->anchor = last_callee;
	else
		stack->anchor = stack->top->sp;
	parked_insert(&nest->space->parked, stack);
}

static void enter_stack(struct nest *nest, struct stack *stack, uint64_t time)
{
	struct stack *left = nest->stack;

	nest->time = MAX(nest->time, time);
	write_switch(&nest->sink.writer, &stack->calls, nest->time);
	nest->stack = stack;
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

		stack->has_exact_anchor = false;
		other->suspended_at =
			stack_depth(stack) ? 0 : 1; /* keeps an empty one from being freed */
		enter_stack(other, other->spare, other->time);
	}
	if (stack->is_parked)
		parked_remove(&nest->space->parked, stack);
	enter_stack(nest, stack, time);
}

/* A fiber is charged only while it is seen to run. The time in between goes to a thread's own
 * stack. */
static void switch_to(struct nest *nest, struct stack *stack, uint64_t time)
{
	if (stack == nest->stack)
		return;
	nest->space->has_fibers = true;
	if (stack == nest->home) {
		run_stack(nest, stack, nest->time);
		return;
	}
	if (nest->stack != nest->home)
		write_pause(&nest->sink.writer, nest->time, MAX(nest->time, time));
	run_stack(nest, stack, time);
}

void abandon_stack(struct nest *nest, struct stack *stack, unsigned flags)
{
	struct stack *running = nest->stack;

	if (stack->is_parked)
		parked_remove(&nest->space->parked, stack);
	if (stack_depth(stack)) {
		write_switch(&nest->sink.writer, &stack->calls, nest->time);
		nest->stack = stack;
		close_frames(nest, 0, flags, nest->time);
		write_switch(&nest->sink.writer, &running->calls, nest->time);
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

/* Most likely it is dead. But some libraries run all fibers in one place, and copy them in and out.
 */
static void set_aside(struct nest *nest, struct stack *stack)
{
	struct stack_space *space = nest->space;

	if (!stack || !stack->is_parked || stack->high)
		return;
	parked_remove(&space->parked, stack);
	if (space->overwritten.count == MOST_OVERWRITTEN)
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
	if (depth == stack_depth(owner->home) &&
	    sp - owner->home->top[1].sp <= LARGEST_UNHOOKED_GAP)
		owner->home->top[1].sp = 0;
	stack->holder_stack = owner->home->calls.id;
	owner->home->frames[stack->holder].marks |= FRAME_HOLDS_STACK;
	if (stack->is_hand_made &&
	    !(nest_is_crowded(owner) && owner->crowded_depth < stack->holder))
		owner->crowded_depth = stack->holder;
}

/* A local array ends with its function. */
static bool has_lost_holder(const struct stack_space *space, const struct stack *stack,
                            uint64_t time)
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

static size_t start_stack(struct nest *nest, uint64_t sp, enum arrival arrival, uint64_t time)
{
	struct stack *stack = stack_create(++*nest->space->last_stack_id);

	if (!stack) {
		nest->sink.writer.trace->error = ENOMEM;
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

/* The newest of those that were set aside in this context, if one is given, or else in this call.
 */
static struct stack **find_overwritten(struct stack_space *space, uint64_t sp, uint64_t context,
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

static size_t revive(struct nest *nest, struct stack **entry, uint64_t time)
{
	switch_to(nest, take_overwritten(nest->space, entry), time);
	set_aside_overlapping(nest);
	return stack_depth(nest->stack);
}

/* A fiber that comes from another thread must first have been seen to leave there. */
static void catch_up_other_threads(struct nest *nest, uint64_t time)
{
	FOR_EACH(thread, &nest->space->threads)
		if (*thread != nest)
			nest->space->catch_up(*thread, time);
}

/* Calls consider() for each stack that `sp` might be on, the running one first. */
static void survey(struct nest *nest, uint64_t sp, uint64_t time,
                   void (*consider)(void *context, struct stack *stack), void *context)
{
	struct stack_space *space = nest->space;
	struct stack *lower, *higher;

	if (!space->has_fibers && is_within(nest->home, sp)) {
		consider(context, nest->stack);
		return;
	}
	catch_up_other_threads(nest, time);
	for (;;) {
		parked_neighbours(space->parked, sp, &lower, &higher);
		if (has_lost_holder(space, lower, time))
			set_aside(nest, lower);
		else if (has_lost_holder(space, higher, time))
			set_aside(nest, higher);
		else
			break;
	}
	if (nest->stack != nest->spare)
		consider(context, nest->stack);
	if (nest->home != nest->stack)
		consider(context, nest->home);
	if (lower)
		consider(context, lower);
	if (higher)
		consider(context, higher);
	FOR_EACH(thread, &space->threads)
		if (*thread != nest && (*thread)->stack != (*thread)->spare &&
		    !(*thread)->stack->high && !has_lost_holder(space, (*thread)->stack, time))
			consider(context, (*thread)->stack);
}

struct search {
	uint64_t sp;
	struct candidate nearest;       /* either way */
	struct candidate nearest_above; /* of those that have a frame above */
	struct stack *suspended_here;
	struct stack *bounded; /* a fiber whose known bounds have it */
};

static uint64_t distance_of(const struct position *position)
{
	return MIN(position->above, position->below);
}

static bool may_hold(const struct stack *stack, uint64_t sp)
{
	return stack->high ? is_within(stack, sp) : sp >= stack->floor && sp <= stack->ceiling;
}

static void consider_position(void *context, struct stack *stack)
{
	struct search *search = context;
	struct candidate candidate = { stack, stack_position(stack, search->sp) };

	const struct frame *caller = &stack->frames[candidate.position.depth];
	bool is_on_alternate_stack = caller->sp >= search->sp && !may_hold(stack, caller->sp);

	if (!is_on_alternate_stack && !may_hold(stack, search->sp) &&
	    !(stack->high && candidate.position.above <= NEAR))
		return;
	if (stack->floor && may_hold(stack, search->sp) &&
	    (!search->bounded || stack->floor > search->bounded->floor))
		search->bounded = stack;
	if (!search->nearest.stack ||
	    distance_of(&candidate.position) < distance_of(&search->nearest.position))
		search->nearest = candidate;
	if (!search->nearest_above.stack ||
	    candidate.position.above < search->nearest_above.position.above)
		search->nearest_above = candidate;
	if (stack->is_parked && stack->has_exact_anchor && stack->anchor == search->sp)
		search->suspended_here = stack;
}

/* NULL means a new stack. */
static struct stack *choose_stack(const struct nest *nest, const struct search *search,
                                  enum arrival arrival)
{
	const struct candidate *nearest = &search->nearest, *above = &search->nearest_above;
	struct stack *home = nest->home;
	bool is_near = distance_of(&nearest->position) <= NEAR;

	/* A first call starts a stack, unless a switch has just done so. */
	if (arrival == BY_NO_CALL) {
		if (is_near && !stack_depth(nearest->stack))
			return nearest->stack;
		return is_within(home, search->sp) && !stack_depth(home) ? home : NULL;
	}
	/* A new thread may have the memory of a dead one, and of the fibers that were in it. */
	if (arrival == BY_UNHOOKED_CALL && nest->stack == home && !stack_depth(home) &&
	    is_within(home, search->sp))
		return home;
	if (arrival == BY_CONTEXT && !search->bounded)
		return is_near && (nearest->position.depth || nearest->stack->high) ? nearest->stack
		                                                                    : NULL;
	if (is_near)
		return nearest->stack;
	if (search->bounded)
		return search->bounded;

	/* A local array is likelier to end than to hold a huge frame. */
	uint64_t gap = above->position.above;
	bool is_at_home = is_within(home, search->sp);
	bool is_tight = arrival == BY_UNHOOKED_CALL || arrival == BY_INTERRUPTION ||
	                (above->stack && above->stack->holder);
	if (above->stack && gap <= (is_tight ? LARGEST_UNHOOKED_GAP : LARGEST_FRAME) &&
	    is_at_home == is_within(home, search->sp + gap) &&
	    (arrival != BY_JUMP || gap <= LARGEST_UNHOOKED_GAP ||
	     above->position.below != UINT64_MAX))
		return above->stack;
	if (!is_at_home)
		return NULL;

	/* Far from both ends of one frame, there is room for a stack in a local array. */
	struct position at_home = stack_position(home, search->sp);
	return arrival == BY_UNHOOKED_CALL && at_home.depth && at_home.below != UINT64_MAX &&
	                       at_home.depth < stack_depth(home)
	               ? NULL
	               : home;
}

size_t arrive_at(struct nest *nest, uint64_t sp, enum arrival arrival, uint64_t time)
{
	const struct candidate nowhere = { NULL, { 0, UINT64_MAX, UINT64_MAX } };
	struct search search = { .sp = sp, .nearest = nowhere, .nearest_above = nowhere };

	survey(nest, sp, time, consider_position, &search);
	if (arrival == BY_CONTEXT && nest->new_stack_low)
		return start_stack(nest, sp, arrival, time);
	if (arrival == BY_CONTEXT) {
		struct stack *here = search.suspended_here;
		struct stack **copied =
			here && here->context == nest->context
				? NULL
				: find_overwritten(nest->space, sp, nest->context, 0);

		if (copied)
			return revive(nest, copied, time);
		if (here) {
			switch_to(nest, here, time);
			return stack_depth(here);
		}
	}

	struct stack *stack = choose_stack(nest, &search, arrival);
	/* A leap is noted just before it is made, so a signal can still arrive where it began. */
	if (arrival == BY_INTERRUPTION &&
	    (!stack || (nest->time == nest->leap_time && stack->calls.id == nest->leap_origin)))
		return stack_depth(nest->stack);
	if (!stack)
		return start_stack(nest, sp, arrival, time);

	size_t callers = stack_position(stack, sp).depth;
	switch_to(nest, stack, time);
	return callers;
}

struct frame_search {
	uint64_t sp;
	uint32_t function;
	struct stack *stack;
	size_t depth;
	uint64_t distance;
};

static void consider_return(void *context, struct stack *stack)
{
	struct frame_search *search = context;
	size_t depth = stack_position(stack, search->sp).depth;

	/* A function that was entered by name and then made a tail call has left already. */
	for (size_t at = depth; !search->stack && at && stack->frames[at].sp == search->sp; at--) {
		if (!(stack->frames[at].tag & (TAG_BY_NAME | TAG_NO_EXIT))) {
			search->stack = stack;
			search->depth = at;
		}
	}
}

/* Its frame is the innermost one of that function at or above the exit; failing that, just below.
 */
static void consider_named_exit(void *context, struct stack *stack)
{
	struct frame_search *search = context;

	for (size_t at = stack_depth(stack); at > 0; at--) {
		const struct frame *frame = &stack->frames[at];
		bool is_above = frame->sp + (frame->chain || !(frame->tag & TAG_SHARES_FRAME)
		                                     ? 0
		                                     : INLINE_SLACK) >=
		                search->sp;
		uint64_t distance = is_above ? frame->sp - MIN(frame->sp, search->sp)
		                             : search->sp - frame->sp + NEAR;

		if (!(frame->tag & TAG_BY_NAME) || tag_id(frame->tag) != search->function)
			continue;
		if (distance < search->distance &&
		    (is_above || distance < NEAR + LARGEST_UNHOOKED_GAP))
			*search = (struct frame_search){ search->sp, search->function, stack, at,
				                         distance };
		if (is_above)
			break;
	}
}

size_t arrive_at_frame(struct nest *nest, uint64_t sp, uint32_t function, uint64_t time)
{
	struct frame_search search = { .sp = sp, .function = function, .distance = LARGEST_FRAME };

	survey(nest, sp, time, function ? consider_named_exit : consider_return, &search);

	/* A fiber mostly continues in its innermost call. */
	bool is_doubtful = !search.stack || (search.stack->is_parked && !search.stack->high &&
	                                     search.depth < stack_depth(search.stack));
	struct stack **copied = is_doubtful ? find_overwritten(nest->space, sp, 0, function) : NULL;
	if (copied)
		return revive(nest, copied, time);
	if (!search.stack)
		return 0;
	switch_to(nest, search.stack, time);
	return search.depth;
}
