/* Where a thread's nested calls go: through the filter, if there is one, and into the trace. */
#pragma once

#include "plan/planner.h"
#include "record/stack.h"
#include "write/task_writer.h"

struct sink {
	struct task_writer writer;
	struct planner *planner; /* has the rules */
	bool is_filtered;
	bool *wants_snapshot; /* the recorder's */
};

void sink_enter_slowly(struct sink *sink, struct stack *stack, uint32_t tag, uint64_t time,
                       const struct bytes *values, unsigned flags);
void sink_exit_filtered(struct sink *sink, struct stack *stack, uint64_t time, unsigned flags,
                        const struct bytes *values);

/* Whether a call that began now would set off its actions. */
bool sink_reaches(struct sink *sink, struct stack *stack, uint32_t tag);

/* It is kept if the call around it is, or by its own rule. `values` may be empty. */
void sink_instant(struct sink *sink, struct stack *stack, uint32_t tag, uint64_t time,
                  struct bytes values);

/* Whether there are open calls, and the filter has left out each of them. */
bool sink_hides_all_callers(struct sink *sink, struct stack *stack);

/* How the filter treats calls from the top frame, as long as they have no rule of their own. */
struct passage {
	uint64_t min_time; /* if 0, they are all kept */
	uint32_t levels, min_size;
};

/* False if each of them must come to the sink. */
bool sink_find_passage(struct sink *sink, struct stack *stack, struct passage *passage);

static inline bool passes(const struct passage *passage, const struct rule *rule)
{
	return !(rule->actions & (ACTIONS_ON_OTHERS | ACTION_HIDE | ACTION_ELSEWHERE |
	                          ACTION_CALLER | ACTION_TRACE)) &&
	       rule->own_size >= passage->min_size;
}

/* These calls have come through the passage, and are still open. */
void sink_adopt(struct sink *sink, struct stack *stack, const struct open_call *first,
                const struct open_call *end, bool are_written);

static inline void sink_enter(struct sink *sink, struct stack *stack, uint32_t tag, uint64_t time,
                              const struct bytes *values)
{
	if (sink->is_filtered)
		sink_enter_slowly(sink, stack, tag, time, values, 0);
	else
		write_entry(&sink->writer, tag_id(tag), time, values);
}

static inline void sink_exit(struct sink *sink, struct stack *stack, uint64_t time, unsigned flags,
                             const struct bytes *values)
{
	if (sink->is_filtered)
		sink_exit_filtered(sink, stack, time, flags, values);
	else
		write_exit(&sink->writer, time, flags, values);
}
