/* Ending the calls on the stack that a thread is running. */
#pragma once

#include "consume/nest.h"

static inline struct traced_function *function_of_frame(const struct nest *nest,
                                                        const struct frame *frame)
{
	return &nest->record_filter.planner->functions.items[tag_id(frame->tag)];
}

/* Whether its call may have returned with no event of its own. */
static inline bool is_ordered_frame(const struct nest *nest, const struct frame *frame)
{
	return !(frame->tag & (TAG_BY_NAME | TAG_NO_EXIT)) &&
	       function_of_frame(nest, frame)->pace.summonses;
}

static inline void pop_frame(struct nest *nest, unsigned flags, const struct bytes *values)
{
	nest->stack->top--;
	record_filter_exit(&nest->record_filter, nest->stack, nest->time, flags, values);
}

/* Closes the running stack's frames beyond `depth`. One whose exit is not hooked ends at `now`. */
void close_frames(struct nest *nest, size_t depth, unsigned flags, uint64_t now);
