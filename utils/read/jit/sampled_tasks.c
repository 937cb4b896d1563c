#include "read/jit/sampled_tasks.h"

#include "read/jit/stacks.h"
#include "read/trace_private.h"

enum {
	COLUMN_HEADER = 2 * sizeof(uint32_t),
	EMPTY_STACK = 2, /* bytes: its id and its depth, both 0 */
};

static bool add_empty_chunk(struct trace_task *task, uint64_t time)
{
	static const uint8_t body[COLUMN_WEIGHTS * COLUMN_HEADER + EMPTY_STACK] = {
		[COLUMN_DETAILS * COLUMN_HEADER] = EMPTY_STACK
	};

	return ARRAY_PUSH(&task->chunks, (struct chunk){ .header = { .size = sizeof(body),
	                                                             .first_time = time,
	                                                             .last_time = time },
	                                                 .body = body });
}

bool cover_stack_samples(struct trace *trace)
{
	FOR_EACH(task, &trace->tasks) {
		if (!has_stack_samples(task))
			continue;
		if (!task->chunks.count && !add_empty_chunk(task, first_sampled_time(task)))
			return false;

		struct block_header *last = &ARRAY_LAST(&task->chunks).header;
		last->last_time =
			MAX(last->last_time, ARRAY_LAST(&task->stack_blocks).header.last_time);
		trace->first_time = MIN(trace->last_time ? trace->first_time : UINT64_MAX,
		                        first_sampled_time(task));
		trace->last_time = MAX(trace->last_time, last->last_time);
	}
	return true;
}
