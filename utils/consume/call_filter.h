/* Where a thread's nested calls go: through the filter, if there is one, and into the trace. */
#pragma once

#include "consume/stack.h"
#include "plan/planner.h"
#include "write/task_writer.h"

/* What consumers tell the recorder, from any thread. Set these with raise_flag(). */
struct consumer_news {
	_Atomic bool wants_snapshot; /* by the snapshot action, or by tracery.h */
	_Atomic bool has_judged_calls;
	_Atomic bool has_tangled_zones;
};

struct record_filter {
	struct task_writer writer;
	struct planner *planner; /* has the rules */
	bool is_filtered;
	struct consumer_news *news;
};

void record_filter_enter_slowly(struct record_filter *record_filter, struct stack *stack,
                                uint32_t tag, uint64_t time, const struct bytes *values,
                                unsigned flags);
void record_filter_exit_filtered(struct record_filter *record_filter, struct stack *stack,
                                 uint64_t time, unsigned flags, const struct bytes *values);

/* Whether a call that began now would set off its actions. */
bool record_filter_reaches(struct record_filter *record_filter, struct stack *stack, uint32_t tag);

/* It is kept if the call around it is, or by its own rule. `values` may be empty. */
void record_filter_instant(struct record_filter *record_filter, struct stack *stack, uint32_t tag,
                           uint64_t time, struct bytes values);

/* Whether the innermost open call, if there is one, is in the trace already. */
bool record_filter_has_written_top(const struct stack *stack);

/* The same for the call at this depth, from 1. */
bool record_filter_has_written(const struct stack *stack, size_t depth);

/* Whether there are open calls, and the filter has left out each of them. */
bool record_filter_hides_all_callers(struct record_filter *record_filter, struct stack *stack);

/* How the filter treats calls from the top frame, as long as they have no rule of their own. */
struct passage {
	uint64_t min_time; /* if 0, they are all kept */
	uint32_t levels, min_size;
};

/* False if each of them must come to the call filter. */
bool record_filter_find_passage(struct record_filter *record_filter, struct stack *stack,
                                struct passage *passage);

static inline bool passes(const struct passage *passage, const struct rule *rule)
{
	return !(rule->actions & (ACTIONS_ON_OTHERS | ACTION_HIDE | ACTION_ELSEWHERE |
	                          ACTION_CALLER | ACTION_TRACE)) &&
	       rule->own_size >= passage->min_size;
}

/* These calls have come through the passage, and are still open. */
void record_filter_adopt(struct record_filter *record_filter, struct stack *stack,
                         const struct open_call *first, const struct open_call *end,
                         bool are_written);

static inline void record_filter_enter(struct record_filter *record_filter, struct stack *stack,
                                       uint32_t tag, uint64_t time, const struct bytes *values)
{
	if (record_filter->is_filtered)
		record_filter_enter_slowly(record_filter, stack, tag, time, values, 0);
	else
		write_entry(&record_filter->writer, tag_id(tag), time, values);
}

static inline void record_filter_exit(struct record_filter *record_filter, struct stack *stack,
                                      uint64_t time, unsigned flags, const struct bytes *values)
{
	if (record_filter->is_filtered)
		record_filter_exit_filtered(record_filter, stack, time, flags, values);
	else
		write_exit(&record_filter->writer, time, flags, values);
}
