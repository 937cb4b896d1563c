#include "consume/frames.h"

void close_frames(struct nest *nest, size_t depth, unsigned flags, uint64_t now)
{
	while (stack_depth(nest->stack) > depth) {
		uint32_t tag = nest->stack->top->tag;
		struct traced_function *function = function_of_frame(nest, nest->stack->top);
		bool may_have_returned = (tag & TAG_NO_EXIT) || function->may_lose_exit;
		bool is_estimated = may_have_returned && !is_zone(tag) &&
		                    !(nest->is_cut_off && flags == CALL_UNFINISHED);

		if (tag & TAG_NO_EXIT)
			nest->time = MAX(nest->time, now);
		if (is_estimated)
			raise_flag(&function->has_estimated_ends);
		pop_frame(nest, is_estimated ? CALL_ESTIMATED : flags, NULL);
	}
}
