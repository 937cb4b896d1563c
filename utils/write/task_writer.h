/*
 * Turns one thread's well-nested calls into chunks. While a chunk fills, each op is one word:
 * its code above, and the nanoseconds since the previous op in the lowest byte.
 * Times must not decrease.
 */
#pragma once

#include "base/bytes.h"
#include "format/call_stack.h"
#include "format/untimed_run.h"
#include "write/writer.h"

struct task_writer {
	uint32_t *next, *end; /* of `ops`. Equal while no chunk is open */
	uint64_t time;
	struct call_stack *stack; /* the one running now */

	struct trace_writer *trace;
	struct block_header header;
	struct call_stack *home; /* the thread's own, which has id 0 in the file */
	uint64_t chunk;          /* unique among all chunks of the trace; 0 if none is open */
	uint32_t stack_count;    /* in this chunk */
	size_t op_limit;         /* the recorder lowers it when there are many threads */
	ARRAY(uint32_t) ops;
	op_range_list untimed;
	uint64_t hook_time; /* of this chunk's untimed runs */
	struct buffer long_times, details, values, weights, runs;
	uint32_t spare_op; /* takes the ops when memory has run out */
};

enum {
	CHUNK_OPS = 1 << 17
};

void task_writer_init(struct task_writer *writer, struct trace_writer *trace,
                      const struct task_record *task, struct call_stack *home);
void task_writer_free(struct task_writer *writer);

/* Writes the open chunk, if there is one. */
void task_writer_flush(struct task_writer *writer);
void task_writer_make_room(struct task_writer *writer);

void put_long_time(struct task_writer *writer, uint64_t delta);

static inline uint32_t op_word(struct task_writer *writer, uint32_t code, uint64_t delta)
{
	if (LIKELY(delta < LONG_TIME))
		return code << 8 | (uint32_t)delta;
	put_long_time(writer, delta);
	return code << 8 | LONG_TIME;
}

static inline void put_op(struct task_writer *writer, uint32_t code, uint64_t time)
{
	if (UNLIKELY(writer->next == writer->end))
		task_writer_make_room(writer);
	*writer->next++ = op_word(writer, code, time - writer->time);
	writer->time = time;
}

static inline uint32_t entry_code(uint32_t function, bool has_values)
{
	return FIRST_SHORT_ENTRY + (function << 1 | has_values);
}

void put_values(struct task_writer *writer, const struct bytes *values);

/* `values` may be NULL. */
static inline void write_entry(struct task_writer *writer, uint32_t function, uint64_t time,
                               const struct bytes *values)
{
	put_op(writer, entry_code(function, values != NULL), time);
	writer->header.call_count++;
	if (values)
		put_values(writer, values);
	if (UNLIKELY(!call_stack_push(writer->stack, function, time)))
		writer->details.failed = true;
}

void put_exit_with_flags(struct task_writer *writer, uint64_t time, unsigned flags);

/* A call that did not return has flags and no values. */
static inline void write_exit(struct task_writer *writer, uint64_t time, unsigned flags,
                              const struct bytes *values)
{
	if (UNLIKELY(flags)) {
		put_exit_with_flags(writer, time, flags);
	} else {
		put_op(writer, values ? OP_EXIT_WITH_VALUES : OP_EXIT, time);
		if (values)
			put_values(writer, values);
	}
	if (LIKELY(writer->stack->calls.count))
		call_stack_pop(writer->stack, time);
}

/* A call that began before the last op. */
void write_earlier_entry(struct task_writer *writer, const struct open_call *call, uint64_t time,
                         const struct bytes *values);

/* The time from the last op, or from `start` if that is later, until `end` belongs to no call. */
void write_pause(struct task_writer *writer, uint64_t start, uint64_t end);

/* No other thread may be running `stack`. */
void write_switch(struct task_writer *writer, struct call_stack *stack, uint64_t time);

/* Some events are missing here: so many, or 0 if that is unknown. */
void write_lost(struct task_writer *writer, uint64_t count, uint64_t time);

/*
 * Begins an untimed run at this time, and returns where its ops go: at most `room`.
 * NULL when memory runs out. The caller keeps the open calls itself.
 */
uint32_t *untimed_run_begin(struct task_writer *writer, uint64_t time, size_t room);

/* Each function that is innermost in a run needs one weight in that chunk. */
void write_weight(struct task_writer *writer, uint32_t function, uint32_t weight);

/* `weight` and `exits` are the sums over the run's ops. */
void untimed_run_end(struct task_writer *writer, const struct untimed_run *run, uint64_t weight,
                     uint32_t exits);

/*
 * The writer's state for a burst of entries and exits, which a tight loop can keep in registers. No
 * other function of the writer may be called between burst_begin() and burst_end().
 */
struct burst {
	uint32_t *next;
	uint8_t *values; /* the end of that column, or NULL */
};

enum {
	BURST_VALUES_PER_OP = 64 /* bytes of room */
};

/* Returns how many ops fit. The caller keeps the open calls itself, and sees to their room. */
static inline size_t burst_begin(struct task_writer *writer, struct burst *burst, bool takes_values)
{
	if (writer->next == writer->end)
		task_writer_make_room(writer);

	size_t room = (size_t)(writer->end - writer->next);
	*burst = (struct burst){ writer->next, NULL };
	if (takes_values && !buffer_reserve(&writer->values, room * BURST_VALUES_PER_OP))
		return 0;
	if (takes_values)
		burst->values = writer->values.data + writer->values.size;
	return room;
}

/* `delta` is the time since the last op, and less than LONG_TIME. */
static inline void burst_op(struct burst *burst, uint32_t code, uint64_t delta)
{
	*burst->next++ = (code << 8) + (uint32_t)delta;
}

static inline void burst_end(struct task_writer *writer, const struct burst *burst, uint64_t time,
                             const struct open_call *after_innermost)
{
	size_t op_count = (size_t)(burst->next - writer->next);
	size_t depth = (size_t)(after_innermost - writer->stack->calls.items);

	/* The entries outnumber the exits by as much as the stack has grown. */
	writer->header.call_count +=
		(uint32_t)((op_count + depth - writer->stack->calls.count) / 2);
	writer->next = burst->next;
	writer->time = time;
	writer->stack->calls.count = depth;
	if (burst->values)
		writer->values.size = (size_t)(burst->values - writer->values.data);
}
