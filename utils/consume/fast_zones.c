#include "consume/fast_zones.h"

#include "consume/frames.h"

bool filter_zone_event(struct consumer *consumer, struct run *run)
{
	struct nest *nest = &consumer->nest;
	struct stack *stack = nest->stack;
	const struct zone_setting in = zone_setting_of(consumer);
	uint64_t time = MAX(time_at(&run->clock, run->next), nest->time);
	uint32_t tag = tag_at(run->next);

	if (!stack->zones || time > run->until)
		return false;
	if (is_zone_end(tag)) {
		if (!ends_top_zone(&in, stack->top, sp_at(run->next), tag))
			return false;
		nest->time = time;
		pop_frame(nest, 0, NULL);
		run->next += RING_EVENT_SIZE;
		return true;
	}

	const uint8_t *after =
		stack->top == stack->last
			? NULL
			: prepare_zone_frame(&in, stack->top, run->next, tag, run->end);
	if (!after || tag_id(stack->top[1].tag) - 1 >= run->function_count - 1)
		return false;
	nest->time = time;
	stack->top++;
	record_filter_enter_slowly(&nest->record_filter, stack, stack->top->tag, time, NULL, 0);
	run->next = after;
	return true;
}
