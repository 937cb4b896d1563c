#include "consume/stack_lookup.h"

enum {
	MAX_FRAME_SIZE = 64 << 20,
	INLINE_SLACK = 256,
	MAX_LOST_EXITS = 64, /* in a row, on a stack with segments */
};

struct candidate {
	struct stack *stack;
	struct position position;
};

/* Calls consider() for each stack that `sp` might be on, the running one first. */
static void survey(struct nest *nest, uint64_t sp, uint64_t time,
                   void (*consider)(void *context, struct stack *stack), void *context)
{
	struct stack_space *space = nest->space;
	struct stack *lower, *higher;

	if (nest->stack->resumer || (!space->has_fibers && is_within(nest->home, sp))) {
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
	    !((stack->high || is_segmented(stack)) && candidate.position.above <= NEAR))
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
	if (above->stack && gap <= (is_tight ? MAX_UNHOOKED_GAP : MAX_FRAME_SIZE) &&
	    is_at_home == is_within(home, search->sp + gap) &&
	    (arrival != BY_JUMP || gap <= MAX_UNHOOKED_GAP || above->position.below != UINT64_MAX))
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

static struct search search_for(uint64_t sp)
{
	const struct candidate nowhere = { NULL, { 0, UINT64_MAX, UINT64_MAX } };

	return (struct search){ .sp = sp, .nearest = nowhere, .nearest_above = nowhere };
}

bool stays_at_home(const struct nest *nest, uint64_t sp, enum arrival arrival)
{
	struct search search = search_for(sp);

	if (arrival == BY_HOOKED_CALL || !is_within(nest->home, sp))
		return is_within(nest->home, sp);
	consider_position(&search, nest->home);
	return choose_stack(nest, &search, arrival) == nest->home;
}

static bool is_in_segment(const struct nest *nest, uint64_t sp, enum arrival arrival)
{
	return arrival != BY_CONTEXT && arrival != BY_NO_CALL &&
	       (is_segmented(nest->stack) || (!is_within(nest->home, sp) && may_split_stack(nest)));
}

/* Only a jump leaves calls unseen. Any other event ends just the frames that lie right below it. */
static size_t callers_in_segment(const struct stack *stack, uint64_t sp, enum arrival arrival)
{
	size_t depth = stack_depth(stack);

	if (arrival == BY_JUMP && is_segmented(stack))
		return stack_position(stack, sp).depth;
	while (depth && sp - stack->frames[depth].sp - 1 < SEGMENT_GAP)
		depth--;
	return depth;
}

size_t find_stack(struct nest *nest, uint64_t sp, enum arrival arrival, uint64_t time)
{
	struct search search = search_for(sp);

	if (nest->stack->resumer)
		return stack_position(nest->stack, sp).depth;
	if (is_in_segment(nest, sp, arrival))
		return callers_in_segment(nest->stack, sp, arrival);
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
		if (!(stack->frames[at].tag & TAG_BY_NAME)) {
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
		if (distance < search->distance && (is_above || distance < NEAR + MAX_UNHOOKED_GAP))
			*search = (struct frame_search){ search->sp, search->function, stack, at,
				                         distance };
		if (is_above)
			break;
	}
}

/* A function that has moved to a new segment returns there too, where it has no frame. */
static size_t find_frame_in_segments(const struct stack *stack, uint64_t sp)
{
	for (size_t at = stack_depth(stack); at && stack_depth(stack) - at < MAX_LOST_EXITS; at--)
		if (stack->frames[at].sp == sp && !(stack->frames[at].tag & TAG_BY_NAME))
			return at;
	return 0;
}

size_t find_frame(struct nest *nest, uint64_t sp, uint32_t function, uint64_t time)
{
	struct frame_search search = { .sp = sp, .function = function, .distance = MAX_FRAME_SIZE };

	if (!function && is_segmented(nest->stack))
		return find_frame_in_segments(nest->stack, sp);
	survey(nest, sp, time, function ? consider_named_exit : consider_return, &search);
	if (nest->stack->resumer)
		return search.depth;

	/* A return site may repeat the exit that its callee has just sent. */
	if (!search.stack && !function && stack_depth(nest->stack) && nest->stack->top[1].sp == sp)
		return 0;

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
