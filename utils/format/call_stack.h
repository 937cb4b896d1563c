/*
 * The open calls of one stack, as the writer and the reader both keep them. A stack has its own
 * clock, which stands still while the stack is suspended or its thread waits for the recorder.
 */
#pragma once

#include "base/array.h"
#include "format/format.h"

struct open_call {
	uint64_t start;
	uint64_t origin;   /* the start, on the stack's clock */
	uint64_t children; /* total time of the callees that have ended */
	uint32_t function;
	uint32_t flags;
};

struct call_stack {
	ARRAY(struct open_call) calls;
	uint64_t paused; /* how far the stack's clock is behind */
	uint64_t suspended_at;
	uint32_t id;

	/* Only for the writer: the slot that this stack has in the current chunk. */
	uint32_t slot;
	uint64_t chunk;
};

static inline uint64_t call_total(const struct call_stack *stack, const struct open_call *call,
                                  uint64_t now)
{
	return now - stack->paused - call->origin;
}

static inline bool call_stack_push(struct call_stack *stack, uint32_t function, uint64_t now)
{
	return ARRAY_PUSH(&stack->calls,
	                  (struct open_call){ now, now - stack->paused, 0, function, 0 });
}

/* The popped call stays readable until the next push. */
static inline struct open_call *call_stack_pop(struct call_stack *stack, uint64_t now)
{
	struct open_call *call = &stack->calls.items[--stack->calls.count];

	if (stack->calls.count)
		call[-1].children += call_total(stack, call, now);
	return call;
}

/* There is an untimed op in the open calls. The callers of a call that has the flag have it too. */
static inline void call_stack_adjust(struct call_stack *stack)
{
	for (size_t depth = stack->calls.count;
	     depth-- > 0 && !(stack->calls.items[depth].flags & CALL_ADJUSTED);)
		stack->calls.items[depth].flags |= CALL_ADJUSTED;
}

static inline void call_stack_switch(struct call_stack *from, struct call_stack *to, uint64_t now)
{
	from->suspended_at = now;
	to->paused += now - to->suspended_at;
}
