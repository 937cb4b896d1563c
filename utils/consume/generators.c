#include "consume/generators.h"

#include <errno.h>

#include "consume/fibers.h"
#include "consume/frames.h"
#include "protocol/python.h"

/* NULL when memory runs out. */
static struct stack *stack_numbered(struct stack_space *space, uint32_t number)
{
	struct stack *stack = (struct stack *)map_get(&space->generators, number);

	if (stack || !(stack = stack_create(++*space->last_stack_id)) ||
	    map_set(&space->generators, number, (uintptr_t)stack))
		return stack;
	stack_free(stack);
	return NULL;
}

void resume_generator(struct nest *nest, uint64_t word, uint64_t sp, uint64_t time)
{
	if (word & GENERATOR_HAS_MOVED)
		catch_up_other_threads(nest, time);

	struct stack *stack = stack_numbered(nest->space, (uint32_t)word);
	if (!stack) {
		nest->record_filter.writer.trace->error = ENOMEM;
		return;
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
	move_calls_to(nest, stack, time);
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
	struct map *generators = &nest->space->generators;

	for (size_t i = 0; i < generators->capacity; i++)
		if (generators->slots[i].value)
			abandon_stack(nest, (struct stack *)generators->slots[i].value,
			              CALL_UNFINISHED);
	map_free(generators);
}
