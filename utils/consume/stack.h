/* The calls that are open on one machine stack, and the stacks that no thread is running. */
#pragma once

#include "base/backlog.h"
#include "format/call_stack.h"
#include "protocol/event.h"
#include "protocol/rule.h"

enum frame_mark {
	FRAME_DOOMED = 1 << 0,      /* an exception is running its cleanups */
	FRAME_SUSPECT = 1 << 1,     /* inlined, and open when its host caught an exception */
	FRAME_HOLDS_STACK = 1 << 2, /* a fiber runs in one of its local arrays */
};

struct frame {
	uint64_t sp;
	union {
		struct {
			uint32_t tag;
			uint16_t chain; /* how many frames before it have the same sp */
			uint16_t marks;
		};
		uint64_t traits; /* all three, for one store or one test */
	};
};

/* A frame as the filter sees it. See call_filter.c. */
struct filter_frame {
	struct scope scope;
	struct open_call call;
	uint8_t state;
};

/* What a zone has besides its frame, which shares the stack pointer of the function around it. */
struct zone_start {
	uint64_t key; /* 0 for tracery_begin() */
	uint64_t sp;  /* where it really began, or INHERITED_ZONE */
	uint64_t site;
};

#define INHERITED_ZONE UINT64_MAX /* from before a fork, so its key is not known */

/* What only a few frames need: the counters that were read on entry. */
struct frame_extra {
	size_t depth;
	uint64_t words[COUNTER_WORDS];
};

struct stack {
	/*
	 * frames[0] is a dummy with sp 0, so `top` is always valid. The one after `top` still tells
	 * where the last callee was.
	 */
	struct frame *frames, *top, *last;
	struct zone_start *zones; /* by depth, as `frames`. NULL until the stack has had a zone */
	size_t unordered_from;    /* a signal handler's frames may lie above the ones before them */
	size_t segmented_from;    /* the first frame in another segment of -fsplit-stack */
	struct call_stack calls;  /* those in the trace */

	ARRAY(struct filter_frame) filter_frames;
	uint32_t filter_revision;         /* that the filter frames' scopes are of */
	struct backlog backlog;           /* its depths are positions in `filter_frames` */
	ARRAY(struct frame_extra) extras; /* some may be of frames that have ended */

	uint64_t low, high;      /* its bounds, if it is a thread's own */
	uint64_t anchor;         /* while it is parked: about where its stack pointer is */
	uint64_t floor, ceiling; /* a fiber's bounds, as far as they are known */
	uint64_t context;        /* the ucontext_t that it was saved in */
	size_t holder; /* if it is a local array: the depth of that frame, on a thread's own stack
	                */
	uint32_t holder_stack; /* the id of that stack */
	bool has_exact_anchor;
	bool is_hand_made;
	bool is_parked;
	struct nest *runner;
	struct stack *resumer;        /* while it is running as a generator's: see generators.h */
	struct stack *lower, *higher; /* in the tree of parked stacks */
};

/* NULL when memory runs out. */
struct stack *stack_create(uint32_t id);
void stack_free(struct stack *stack);
bool stack_grow(struct stack *stack);

static inline size_t stack_depth(const struct stack *stack)
{
	return (size_t)(stack->top - stack->frames);
}

/* Further from its caller than this, a call of -fsplit-stack may be in another segment. */
enum {
	SEGMENT_GAP = 1024
};

/* If so, the addresses of its frames are in no order, since a segment may lie anywhere. */
static inline bool is_segmented(const struct stack *stack)
{
	size_t first = stack->segmented_from;

	return first && first <= stack_depth(stack) &&
	       stack->frames[first - 1].sp - stack->frames[first].sp > SEGMENT_GAP;
}

/* Allocates `zones` if need be. False when memory runs out. */
bool stack_allow_zones(struct stack *stack);

/* For the top frame, zeroed. NULL when memory runs out. */
struct frame_extra *stack_add_extra(struct stack *stack);

/* NULL if it has none, as in a forked child. Ask only about a frame of a kind that gets one. */
struct frame_extra *stack_extra(const struct stack *stack, size_t depth);

/* Where an address falls among a stack's frames. */
struct position {
	size_t depth;   /* how many frames would be its callers */
	uint64_t above; /* distance to the innermost of those, or UINT64_MAX */
	uint64_t below; /* distance to the next frame, or to where the last callee was; or
	                   UINT64_MAX */
};

/* A frame at exactly `sp` counts as a caller. */
struct position stack_position(const struct stack *stack, uint64_t sp);

/* Parked stacks are ordered by anchor. */
void parked_insert(struct stack **root, struct stack *stack);
void parked_remove(struct stack **root, struct stack *stack);
void parked_neighbours(struct stack *root, uint64_t sp, struct stack **lower,
                       struct stack **higher);
