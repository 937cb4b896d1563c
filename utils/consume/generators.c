#include "consume/generators.h"

#include <errno.h>

#include "consume/fibers.h"
#include "consume/frames.h"
#include "protocol/python.h"

static void go_to(struct nest *nest, struct stack *stack, uint64_t time)
{
	nest->time = MAX(nest->time, time);
	write_switch(&nest->record_filter.writer, &stack->calls, nest->time);
	nest->stack = stack;
}

/* NULL when memory runs out. */
static struct stack *stack_numbered(struct stack_space *space, uint32_t number)
{
	if (!ARRAY_EXTEND(&space->generators, (size_t)number + 1))
		return NULL;

	struct stack **stack = &space->generators.items[number];
	if (!*stack)
		*stack = stack_create(++*space->last_stack_id);
	return *stack;
}

bool resume_generator(struct nest *nest, uint64_t word, uint64_t sp, uint64_t time)
{
	if ((uint32_t)word >= MAX_GENERATORS)
		return false;
	if (word & GENERATOR_HAS_MOVED)
		catch_up_other_threads(nest, time);

	struct stack *stack = stack_numbered(nest->space, (uint32_t)word);
	if (!stack) {
		nest->record_filter.writer.trace->error = ENOMEM;
		return true;
	}
	/* Its yield was lost. */
	while (stack->resumer)
		leave_generator(stack->runner, stack->runner == nest ? time : 0);

	/* The calls that it was suspended in are now as deep in the machine stack as its resumer.
	 */
	for (struct frame *frame = stack->top; frame > stack->frames; frame--)
		frame->sp += sp - stack->frames[1].sp;
	stack->top[1].sp = 0;
	stack->resumer = nest->stack;
	stack->runner = nest;
	stack->low = nest->home->low;
	stack->high = nest->home->high;
	go_to(nest, stack, time);
	return true;
}

void leave_generator(struct nest *nest, uint64_t time)
{
	struct stack *stack = nest->stack;

	if (!stack->resumer)
		return;
	/* Only Python calls can be suspended. The end of any other has not shown. */
	while (stack_depth(stack) && !function_of_frame(nest, stack->top)->is_python)
		close_frames(nest, stack_depth(stack) - 1, CALL_UNWOUND, time);
	go_to(nest, stack->resumer, time);
	stack->resumer = NULL;
	stack->runner = NULL;
}

void end_running_generators(struct nest *nest, unsigned flags)
{
	while (nest->stack->resumer) {
		close_frames(nest, 0, flags, nest->time);
		leave_generator(nest, nest->time);
	}
}

void end_suspended_generators(struct nest *nest)
{
	FOR_EACH(stack, &nest->space->generators)
		if (*stack)
			abandon_stack(nest, *stack, CALL_UNFINISHED);
	free(nest->space->generators.items);
}
