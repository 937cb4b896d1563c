/* Where a thread's nested calls go: through the filter, if there is one, and into the trace. */
#pragma once

#include "plan/planner.h"
#include "record/stack.h"
#include "trace/task_writer.h"

struct sink {
	struct task_writer writer;
	const struct planner *planner; /* has the rules */
	bool is_filtered;
	bool *wants_snapshot; /* the recorder's */
};

void sink_enter_slowly(struct sink *sink, struct stack *stack, uint32_t tag, uint64_t time,
                       const struct bytes *values, unsigned flags);
void sink_exit_filtered(struct sink *sink, struct stack *stack, uint64_t time, unsigned flags,
                        const struct bytes *values);

/* Whether a call that began now would set off its actions. */
bool sink_reaches(struct sink *sink, struct stack *stack, uint32_t tag);

/* It is kept if the call around it is. `values` may be empty. */
void sink_instant(struct sink *sink, struct stack *stack, uint32_t tag, uint64_t time,
                  struct bytes values);

/* `is_filtered` repeats the sink's, so that a hot loop can be compiled for each case. */
static inline void sink_enter(struct sink *sink, bool is_filtered, struct stack *stack,
                              uint32_t tag, uint64_t time, const struct bytes *values)
{
	if (is_filtered)
		sink_enter_slowly(sink, stack, tag, time, values, 0);
	else
		write_entry(&sink->writer, tag_id(tag), time, values);
}

static inline void sink_exit(struct sink *sink, bool is_filtered, struct stack *stack,
                             uint64_t time, unsigned flags, const struct bytes *values)
{
	if (is_filtered)
		sink_exit_filtered(sink, stack, time, flags, values);
	else
		write_exit(&sink->writer, time, flags, values);
}
