#include "write/task_writer.h"

#include <errno.h>

enum {
	OPS_PER_STEP = 1024,
	VECTOR_SIZE = 16,
	WORTH_COMPRESSING = 64,
	OPS_PER_OPEN_CALL = 4, /* so that a very deep stack is not written out again and again */
	STORE_BYTES_PER_OP = 256,
	MAX_SIDE_COLUMN = 2 << 20,
};

void task_writer_init(struct task_writer *writer, struct trace_writer *trace,
                      const struct task_record *task, struct call_stack *home)
{
	*writer = (struct task_writer){
		.time = task->start,
		.stack = home,
		.trace = trace,
		.header = { .task = task->id, .pid = task->pid, .tid = task->tid },
		.home = home,
		.op_limit = CHUNK_OPS,
	};
}

void task_writer_free(struct task_writer *writer)
{
	free(writer->ops.items);
	buffer_free(&writer->long_times);
	buffer_free(&writer->details);
	buffer_free(&writer->values);
}

static void put_open_call(struct task_writer *writer, const struct open_call *call)
{
	/* Another thread's clock may be a little ahead. */
	buffer_put_varint(&writer->details, call->function);
	buffer_put_varint(&writer->details, call->flags);
	buffer_put_signed(&writer->details, (int64_t)(writer->time - call->start));
	buffer_put_varint(&writer->details, call_total(writer->stack, call, writer->time));
	buffer_put_varint(&writer->details, call->children);
}

static void put_running_stack(struct task_writer *writer)
{
	struct call_stack *stack = writer->stack;

	stack->chunk = writer->chunk;
	stack->slot = writer->stack_count++;
	buffer_put_varint(&writer->details, stack == writer->home ? 0 : stack->id);
	buffer_put_varint(&writer->details, stack->calls.count);
	FOR_EACH(call, &stack->calls)
		put_open_call(writer, call);
}

/*
 * A dictionary slot is 0 while its code has no op. Else it holds the op, with SHORT_OP if that is
 * all that the code needs.
 */
enum {
	SHORT_OP = 0x8000
};

/* Returns the op for an entry whose function has no short one, or none yet. */
static __attribute__((noinline)) uint8_t encode_rare_entry(struct trace_writer *trace,
                                                           uint32_t code, uint32_t *dictionary_size)
{
	uint16_t *slot = &trace->dictionary_slots.items[code];
	struct buffer *wide = &trace->columns[COLUMN_WIDE_OPS];

	if (!*slot && *dictionary_size == DICTIONARY_LIMIT) {
		buffer_put_varint(wide, code - FIRST_SHORT_ENTRY);
		return OP_ENTRY_BY_ID;
	}
	if (!*slot) {
		buffer_put_varint(&trace->columns[COLUMN_DICTIONARY], code - FIRST_SHORT_ENTRY);
		*slot = (uint16_t)(FIRST_SHORT_ENTRY + (*dictionary_size)++);
	}
	if (*slot < FIRST_WIDE_ENTRY)
		return (uint8_t)(*slot |= SHORT_OP);
	buffer_put_byte(wide, (uint8_t)(*slot - FIRST_WIDE_ENTRY));
	return (uint8_t)(FIRST_WIDE_ENTRY + (*slot - FIRST_WIDE_ENTRY) / 256);
}

static inline void extract_times(uint8_t *restrict times, const uint32_t *restrict words,
                                 size_t count)
{
	for (size_t i = 0; i < count; i++)
		times[i] = (uint8_t)words[i];
}

static void split_ops(struct trace_writer *trace, const uint32_t *words, size_t count)
{
	uint16_t *slots = trace->dictionary_slots.items;
	uint8_t *ops = trace->columns[COLUMN_OPS].data, *times = trace->columns[COLUMN_TIMES].data;
	uint32_t dictionary_size = 0;
	/* At -O2, gcc uses vectors only for a loop that leaves no rest. */
	size_t round = count & -(size_t)VECTOR_SIZE;

	extract_times(times, words, round);
	extract_times(times + round, words + round, count - round);
	for (unsigned op = 0; op < FIRST_SHORT_ENTRY; op++)
		slots[op] = (uint16_t)(op | SHORT_OP);
	for (size_t i = 0; i < count; i++) {
		uint16_t slot = slots[words[i] >> 8];

		if (UNLIKELY(!(slot & SHORT_OP)))
			slot = encode_rare_entry(trace, words[i] >> 8, &dictionary_size);
		ops[i] = (uint8_t)slot;
	}
	trace->columns[COLUMN_OPS].size = trace->columns[COLUMN_TIMES].size = count;

	struct bytes used = bytes_of(trace->columns[COLUMN_DICTIONARY].data,
	                             trace->columns[COLUMN_DICTIONARY].size);
	while (bytes_left(&used))
		slots[FIRST_SHORT_ENTRY + bytes_varint(&used)] = 0;
}

static void put_column(struct trace_writer *trace, const struct buffer *column, bool entropy_only)
{
	struct buffer *body = &trace->body;
	size_t start = body->size;
	uint32_t sizes[2] = { (uint32_t)column->size, 0 };

	body->failed |= column->failed || column->size > MAX_BLOCK_SIZE;
	buffer_put(body, sizes, sizeof(sizes));
	if (column->size < WORTH_COMPRESSING) {
		buffer_put(body, column->data, column->size);
		return;
	}
	append_compressed(trace, body, column, entropy_only);
	sizes[1] = (uint32_t)(body->size - start - sizeof(sizes));
	if (!body->failed)
		memcpy(body->data + start, sizes, sizeof(sizes));
}

static void pack_chunk(struct task_writer *writer, size_t count)
{
	struct trace_writer *trace = writer->trace;
	struct buffer *columns = trace->columns;

	trace->body.size = 0;
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		columns[i].size = 0;
	if (!buffer_reserve(&columns[COLUMN_OPS], count) ||
	    !buffer_reserve(&columns[COLUMN_TIMES], count) ||
	    !ARRAY_EXTEND(&trace->dictionary_slots,
	                  (size_t)entry_code(trace->function_count, false))) {
		trace->error = ENOMEM;
		return;
	}
	split_ops(trace, writer->ops.items, count);
	writer->header.op_count = (uint32_t)count;
	writer->header.last_time = writer->time;
	put_column(trace, &columns[COLUMN_OPS], false);
	put_column(trace, &columns[COLUMN_TIMES], true);
	put_column(trace, &writer->long_times, true);
	put_column(trace, &columns[COLUMN_WIDE_OPS], false);
	put_column(trace, &columns[COLUMN_DICTIONARY], false);
	put_column(trace, &writer->details, false);
	put_column(trace, &writer->values, false);
	write_chunk(trace, &writer->header, &trace->body);
}

void task_writer_flush(struct task_writer *writer)
{
	if (!writer->chunk)
		return;
	if (!writer->trace->error)
		pack_chunk(writer, (size_t)(writer->next - writer->ops.items));
	writer->header.sequence++;
	writer->header.call_count = 0;
	writer->chunk = 0;
	writer->next = writer->end = NULL;
	writer->long_times.size = writer->details.size = writer->values.size = 0;
}

static void begin_chunk(struct task_writer *writer)
{
	writer->chunk = ++writer->trace->chunks_begun;
	writer->header.first_time = writer->time;
	writer->stack_count = 0;
	put_running_stack(writer);
}

static size_t ops_in_chunk(const struct task_writer *writer)
{
	return writer->chunk && !writer->trace->error ? (size_t)(writer->next - writer->ops.items)
	                                              : 0;
}

/* A store that drops old chunks needs them small beside its size. */
static size_t op_limit_of(const struct task_writer *writer)
{
	uint64_t bound = writer->trace->store->bound;

	return bound ? MIN(writer->op_limit, bound / STORE_BYTES_PER_OP) : writer->op_limit;
}

/* Room is given out in steps, so that the other columns are looked at often enough. */
void task_writer_make_room(struct task_writer *writer)
{
	size_t used = ops_in_chunk(writer);
	size_t op_limit = op_limit_of(writer);
	size_t side_limit = MAX_SIDE_COLUMN / (CHUNK_OPS / op_limit);
	bool is_full = used >= op_limit || writer->values.size + writer->details.size >= side_limit;
	bool is_worth_a_new_stack =
		used + writer->values.size >= writer->stack->calls.count * OPS_PER_OPEN_CALL;

	if ((is_full && is_worth_a_new_stack) || writer->trace->error) {
		task_writer_flush(writer);
		used = 0;
	}
	if (!writer->chunk)
		begin_chunk(writer);
	if (ARRAY_RESERVE(&writer->ops, used + OPS_PER_STEP)) {
		writer->next = writer->ops.items + used;
		writer->end = writer->next + OPS_PER_STEP;
	} else {
		writer->trace->error = ENOMEM;
		writer->next = &writer->spare_op;
		writer->end = writer->next + 1;
	}
}

__attribute__((cold)) void put_long_time(struct task_writer *writer, uint64_t delta)
{
	buffer_put_varint(&writer->long_times, delta);
}

void put_values(struct task_writer *writer, const struct bytes *values)
{
	buffer_put_varint(&writer->values, bytes_left(values));
	buffer_put(&writer->values, values->next, bytes_left(values));
}

void put_exit_with_flags(struct task_writer *writer, uint64_t time, unsigned flags)
{
	put_op(writer, OP_EXIT_WITH_FLAGS, time);
	buffer_put_varint(&writer->details, flags);
}

void write_earlier_entry(struct task_writer *writer, const struct open_call *call, uint64_t time,
                         const struct bytes *values)
{
	put_op(writer, OP_ENTRY_EARLIER, time);
	put_open_call(writer, call);
	put_values(writer, values ? values : &(struct bytes){ 0 });
	writer->header.call_count += !(call->flags & CALL_INHERITED);
	if (!ARRAY_PUSH(&writer->stack->calls, *call))
		writer->details.failed = true;
}

void write_pause(struct task_writer *writer, uint64_t start, uint64_t end)
{
	uint64_t length = end - MIN(MAX(start, writer->time), end);

	/* With no call open nothing can be charged, and an idle thread needs no chunk. */
	if (writer->stack->calls.count) {
		put_op(writer, OP_PAUSE, end);
		buffer_put_varint(&writer->details, length);
	}
	writer->stack->paused += length;
}

void write_switch(struct task_writer *writer, struct call_stack *stack, uint64_t time)
{
	if (writer->next == writer->end)
		task_writer_make_room(writer);

	bool is_known = stack->chunk == writer->chunk;
	put_op(writer, is_known ? OP_KNOWN_STACK : OP_NEW_STACK, time);
	call_stack_switch(writer->stack, stack, time);
	writer->stack = stack;
	if (is_known)
		buffer_put_varint(&writer->details, stack->slot);
	else
		put_running_stack(writer);
}

void write_lost(struct task_writer *writer, uint64_t count, uint64_t time)
{
	put_op(writer, OP_LOST, time);
	buffer_put_varint(&writer->details, count);
}
