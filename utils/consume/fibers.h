/* Moving a thread between stacks, and keeping those that it has left. */
#pragma once

#include "consume/nest.h"

enum {
	NEAR = 4096,
	MAX_UNHOOKED_GAP = 12 << 10, /* on a fiber; few fibers have a stack under 16 KB */
};

/* How a thread came to a stack pointer. */
enum arrival {
	BY_HOOKED_CALL,
	BY_UNHOOKED_CALL,
	BY_NO_CALL,
	BY_JUMP,
	BY_CONTEXT,
	BY_INTERRUPTION,
};

static inline enum arrival arrival_of(uint32_t tag)
{
	if ((tag & TAG_SHARES_FRAME) || (tag & TAG_CALLER_MASK) == CALLER_HOOKED)
		return BY_HOOKED_CALL;
	return (tag & TAG_CALLER_MASK) == CALLER_NONE ? BY_NO_CALL : BY_UNHOOKED_CALL;
}

static inline bool is_within(const struct stack *stack, uint64_t sp)
{
	return sp >= stack->low && sp < stack->high;
}

/* A fiber that comes from another thread must first have been seen to leave there. */
void catch_up_other_threads(struct nest *nest, uint64_t time);

/* A fiber is charged only while it is seen to run. The time in between goes to a thread's own
 * stack. */
void switch_to(struct nest *nest, struct stack *stack, uint64_t time);

/* Most likely it is dead. But some libraries run all fibers in one place, and copy them in and out.
 */
void set_aside(struct nest *nest, struct stack *stack);

/* A local array ends with its function. */
bool has_lost_holder(const struct stack_space *space, const struct stack *stack, uint64_t time);

/* This and revive() return how many frames the stack has. */
size_t start_stack(struct nest *nest, uint64_t sp, enum arrival arrival, uint64_t time);

/* The newest of those that were set aside in this context, if one is given, or else in this call.
 */
struct stack **find_overwritten(struct stack_space *space, uint64_t sp, uint64_t context,
                                uint32_t function);

size_t revive(struct nest *nest, struct stack **entry, uint64_t time);

/* The thread's next calls go on this stack. The one that the thread leaves is the caller's to keep.
 */
void move_calls_to(struct nest *nest, struct stack *stack, uint64_t time);

/* Goes back to the stack that has resumed the running generator, if one is running. */
void leave_generator(struct nest *nest, uint64_t time);

/* Makes the thread run this stack, and parks the one that it leaves. */
void run_stack(struct nest *nest, struct stack *stack, uint64_t time);

/* Closes the calls of a stack that will never run again, and frees it. */
void abandon_stack(struct nest *nest, struct stack *stack, unsigned flags);
