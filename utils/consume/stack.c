#include "consume/stack.h"

enum {
	FIRST_FRAMES = 8
};

struct stack *stack_create(uint32_t id)
{
	struct stack *stack = calloc(1, sizeof(*stack));
	struct frame *frames = calloc(FIRST_FRAMES, sizeof(*frames));

	if (!stack || !frames) {
		free(stack);
		free(frames);
		return NULL;
	}
	stack->frames = stack->top = frames;
	stack->last = frames + FIRST_FRAMES - 2;
	stack->calls.id = id;
	stack->ceiling = UINT64_MAX;
	return stack;
}

void stack_free(struct stack *stack)
{
	if (!stack)
		return;
	free(stack->frames);
	free(stack->zones);
	free(stack->calls.calls.items);
	free(stack->filter_frames.items);
	backlog_free(&stack->backlog);
	free(stack->extras.items);
	free(stack);
}

static size_t frame_capacity(const struct stack *stack)
{
	return (size_t)(stack->last - stack->frames) + 2;
}

static bool resize_zones(struct stack *stack, size_t count)
{
	struct zone_start *zones = realloc(stack->zones, count * sizeof(*zones));

	if (zones)
		stack->zones = zones;
	return zones;
}

bool stack_allow_zones(struct stack *stack)
{
	return stack->zones || resize_zones(stack, frame_capacity(stack));
}

bool stack_grow(struct stack *stack)
{
	size_t depth = stack_depth(stack), count = frame_capacity(stack);

	if (count >= MAX_DEPTH || (stack->zones && !resize_zones(stack, 2 * count)))
		return false;

	struct frame *frames = calloc(2 * count, sizeof(*frames));
	if (!frames)
		return false;
	memcpy(frames, stack->frames, count * sizeof(*frames));
	stack->top = frames + depth;
	stack->last = frames + 2 * count - 2;
	free(stack->frames);
	stack->frames = frames;
	return true;
}

struct frame_extra *stack_add_extra(struct stack *stack)
{
	while (stack->extras.count && ARRAY_LAST(&stack->extras).depth >= stack_depth(stack))
		stack->extras.count--;
	return ARRAY_PUSH(&stack->extras, (struct frame_extra){ .depth = stack_depth(stack) })
	               ? &ARRAY_LAST(&stack->extras)
	               : NULL;
}

static int by_depth(const void *depth, const void *extra)
{
	return COMPARE(*(const size_t *)depth, ((const struct frame_extra *)extra)->depth);
}

struct frame_extra *stack_extra(const struct stack *stack, size_t depth)
{
	return stack->extras.count ? bsearch(&depth, stack->extras.items, stack->extras.count,
	                                     sizeof(struct frame_extra), by_depth)
	                           : NULL;
}

/* Among frames `first` to `end - 1`, whose stack pointers fall. */
static struct position position_among(const struct frame *frames, size_t first, size_t end,
                                      uint64_t sp)
{
	size_t low = first;

	for (size_t high = end; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (frames[middle].sp >= sp)
			low = middle + 1;
		else
			high = middle;
	}
	return (struct position){
		.depth = low - 1,
		.above = low > first ? frames[low - 1].sp - sp : UINT64_MAX,
		.below = low < end ? sp - frames[low].sp : UINT64_MAX,
	};
}

/* The nearest frame shows the segment. The search ends once it has passed a frame that is close. */
static struct position position_in_segments(const struct stack *stack, uint64_t sp)
{
	struct position position = { stack_depth(stack), UINT64_MAX, UINT64_MAX };

	for (size_t depth = stack_depth(stack); depth; depth--) {
		uint64_t frame = stack->frames[depth].sp,
			 least = MIN(position.above, position.below);

		if (frame >= sp && frame - sp < least)
			position = (struct position){ depth, frame - sp, UINT64_MAX };
		else if (frame < sp && sp - frame <= least)
			position = (struct position){ depth - 1, UINT64_MAX, sp - frame };
		else if (least <= SEGMENT_GAP)
			break;
	}
	return position;
}

struct position stack_position(const struct stack *stack, uint64_t sp)
{
	if (is_segmented(stack))
		return position_in_segments(stack, sp);

	const struct frame *frames = stack->frames;
	size_t end = stack_depth(stack) + 1, split = stack->unordered_from;
	bool is_split = split > 1 && split < end && frames[split].sp > frames[split - 1].sp;
	struct position position = position_among(frames, is_split ? split : 1, end, sp);

	if (is_split) {
		struct position interrupted = position_among(frames, 1, split, sp);

		if (MIN(interrupted.above, interrupted.below) < MIN(position.above, position.below))
			return interrupted;
	}

	uint64_t anchor = stack->is_parked ? stack->anchor : stack->top[1].sp;
	if (position.depth == end - 1 && anchor && (anchor < stack->top->sp || end == 1)) {
		if (anchor <= sp)
			position.below = sp - anchor;
		else if (stack->is_parked)
			position.above = MIN(position.above, anchor - sp);
	}
	return position;
}

/* A treap: a search tree that random priorities keep balanced. */
static uint32_t priority_of(const struct stack *stack)
{
	uint32_t mixed = stack->calls.id * 0x9e3779b9U;

	return (mixed ^ mixed >> 15) * 0x85ebca6bU;
}

static bool comes_before(const struct stack *left, const struct stack *right)
{
	return left->anchor != right->anchor ? left->anchor < right->anchor
	                                     : left->calls.id < right->calls.id;
}

void parked_insert(struct stack **root, struct stack *stack)
{
	while (*root && priority_of(*root) > priority_of(stack))
		root = comes_before(stack, *root) ? &(*root)->lower : &(*root)->higher;

	struct stack **lower = &stack->lower, **higher = &stack->higher;
	for (struct stack *rest = *root; rest;) {
		if (comes_before(rest, stack)) {
			*lower = rest;
			lower = &rest->higher;
			rest = rest->higher;
		} else {
			*higher = rest;
			higher = &rest->lower;
			rest = rest->lower;
		}
	}
	*lower = *higher = NULL;
	*root = stack;
	stack->is_parked = true;
}

void parked_remove(struct stack **root, struct stack *stack)
{
	struct stack *lower = stack->lower, *higher = stack->higher;

	while (*root != stack)
		root = comes_before(stack, *root) ? &(*root)->lower : &(*root)->higher;
	while (lower && higher) {
		if (priority_of(lower) > priority_of(higher)) {
			*root = lower;
			root = &lower->higher;
			lower = lower->higher;
		} else {
			*root = higher;
			root = &higher->lower;
			higher = higher->lower;
		}
	}
	*root = lower ? lower : higher;
	stack->is_parked = false;
}

void parked_neighbours(struct stack *root, uint64_t sp, struct stack **lower, struct stack **higher)
{
	*lower = *higher = NULL;
	while (root) {
		if (root->anchor <= sp) {
			*lower = root;
			root = root->higher;
		} else {
			*higher = root;
			root = root->lower;
		}
	}
}
