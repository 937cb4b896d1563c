#include "write/task_writer.h"

#include <errno.h>

enum {
	OPS_PER_STEP = 1024,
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
	free(writer->untimed.items);
	buffer_free(&writer->long_times);
	buffer_free(&writer->details);
	buffer_free(&writer->values);
	buffer_free(&writer->weights);
	buffer_free(&writer->runs);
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

static void store_chunk(struct task_writer *writer, size_t count)
{
	struct trace_writer *trace = writer->trace;
	const struct raw_chunk chunk = { .ops = writer->ops.items,
		                         .op_count = count,
		                         .untimed = &writer->untimed,
		                         .code_limit = entry_code(trace->function_count, false),
		                         .long_times = &writer->long_times,
		                         .details = &writer->details,
		                         .values = &writer->values,
		                         .weights = &writer->weights,
		                         .runs = &writer->runs };

	writer->header.op_count = (uint32_t)count;
	writer->header.last_time = writer->time;
	write_chunk(trace, &writer->header, &chunk);
}

void task_writer_flush(struct task_writer *writer)
{
	if (!writer->chunk)
		return;
	if (!writer->trace->error)
		store_chunk(writer, (size_t)(writer->next - writer->ops.items));
	writer->trace->hook_time += writer->hook_time;
	writer->hook_time = 0;
	writer->header.sequence++;
	writer->header.call_count = writer->header.untimed_count = 0;
	writer->chunk = 0;
	writer->next = writer->end = NULL;
	writer->long_times.size = writer->details.size = writer->values.size = 0;
	writer->weights.size = writer->runs.size = writer->untimed.count = 0;
}

static void begin_chunk(struct task_writer *writer)
{
	writer->chunk = ++writer->trace->chunks_begun;
	writer->header.first_time = writer->time;
	writer->stack_count = 0;
	/* After a failure each op begins a chunk, and none is stored. */
	if (!writer->trace->error)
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

/* An entry or an exit outside a run may be untimed too. */
static void count_untimed(struct task_writer *writer, unsigned flags)
{
	if (flags & CALL_UNTIMED) {
		writer->header.untimed_count++;
		call_stack_adjust(writer->stack);
	}
}

void put_exit_with_flags(struct task_writer *writer, uint64_t time, unsigned flags)
{
	put_op(writer, OP_EXIT_WITH_FLAGS, time);
	buffer_put_varint(&writer->details, flags);
	count_untimed(writer, flags);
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
	count_untimed(writer, call->flags);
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

uint32_t *untimed_run_begin(struct task_writer *writer, uint64_t time, size_t room)
{
	if ((size_t)(writer->end - writer->next) <= room)
		task_writer_make_room(writer);

	size_t used = ops_in_chunk(writer);
	if (writer->trace->error || !ARRAY_RESERVE(&writer->ops, used + 1 + room)) {
		writer->trace->error = writer->trace->error ? writer->trace->error : ENOMEM;
		return NULL;
	}
	writer->next = writer->ops.items + used;
	writer->end = writer->next + 1 + room;
	put_op(writer, OP_UNTIMED_RUN, time);
	call_stack_adjust(writer->stack);
	return writer->next;
}

void write_weight(struct task_writer *writer, uint32_t function, uint32_t weight)
{
	buffer_put_varint(&writer->weights, function);
	buffer_put_varint(&writer->weights, weight);
}

void untimed_run_end(struct task_writer *writer, const struct untimed_run *run, uint64_t weight,
                     uint32_t exits)
{
	uint64_t pause = run_pause(run, run->op_count);

	buffer_put_varint(&writer->runs, run->op_count);
	buffer_put_varint(&writer->runs, run->scale);
	buffer_put_varint(&writer->runs, run->hook_time);
	writer->runs.failed |=
		!ARRAY_PUSH(&writer->untimed,
	                    (struct op_range){ (uint32_t)ops_in_chunk(writer), run->op_count });
	writer->next += run->op_count;
	writer->header.call_count += run->op_count - exits;
	writer->header.untimed_count += run->op_count;
	writer->time += run_clock(run, weight) + pause;
	writer->stack->paused += pause;
	writer->hook_time += pause;
}

void write_lost(struct task_writer *writer, uint64_t count, uint64_t time)
{
	put_op(writer, OP_LOST, time);
	buffer_put_varint(&writer->details, count);
}
