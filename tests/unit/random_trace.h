/* Writes a random trace with every kind of op, and with digests of its chunks. */
#pragma once

#include <stdio.h>

#include "read/digest/maker.h"
#include "unit.h"
#include "write/off_cpu.h"
#include "write/task_writer.h"

enum {
	/* The functions. Of the ordinary ones, each two have the same name. */
	BLOCKED = 1,
	PREEMPTED,
	SYSTEM_CALL,
	MARK,
	FIRST_ORDINARY,
	FUNCTION_LIMIT = 500,

	TASKS = 3,
	FIBERS = 3,
	DEEPEST = 300,
	SHORTEST_STORED = 3000,
};

struct thread {
	struct task_record task;
	struct task_writer writer;
	struct call_stack home;
	ARRAY(struct off_cpu_period) periods;
};

struct program {
	struct trace_writer *trace;
	struct thread threads[TASKS];
	struct call_stack fibers[FIBERS];
	uint64_t time;
	unsigned function_count, rarity; /* one step in so many is not a plain one */
	bool has_fibers, has_runs;
};

static inline unsigned below(uint64_t limit)
{
	return (unsigned)(random_number() % limit);
}

static inline uint32_t any_function(const struct program *program)
{
	return FIRST_ORDINARY + below(1 + below(program->function_count));
}

static inline bool wants_entry(const struct call_stack *stack, size_t least_depth)
{
	return stack->calls.count <= least_depth ||
	       (stack->calls.count < DEEPEST && below(100) < 48);
}

static inline uint32_t weight_for(const struct thread *thread, uint32_t function)
{
	return (function * 7 + thread->writer.header.sequence) % 90;
}

/* It keeps the open calls as doc/format.md has a reader do it. */
static inline void put_untimed_run(struct program *program, struct thread *thread)
{
	struct task_writer *writer = &thread->writer;
	const struct untimed_run run = { below(600), below(below(50) ? 1 << 14 : 1 << 20),
		                         below(900) };
	uint32_t *op = untimed_run_begin(writer, program->time, run.op_count), exits = 0;
	struct call_stack *stack = writer->stack;
	const uint64_t paused = stack->paused;
	const bool dives = !below(40);
	uint64_t weight = 0;

	for (uint32_t i = 1; i <= run.op_count; i++) {
		uint32_t running = ARRAY_LAST(&stack->calls).function,
			 callee = any_function(program);

		write_weight(writer, running, weight_for(thread, running));
		weight += weight_for(thread, running);
		stack->paused = paused + run_pause(&run, i);

		uint64_t time = program->time + run_clock(&run, weight) + run_pause(&run, i);
		if (wants_entry(stack, dives ? DEEPEST - 1 : 1)) {
			*op++ = entry_code(callee, false) << 8;
			assert_true(call_stack_push(stack, callee, time));
			ARRAY_LAST(&stack->calls).flags = CALL_UNTIMED;
		} else {
			*op++ = OP_EXIT << 8;
			call_stack_pop(stack, time);
			exits++;
		}
	}
	stack->paused = paused;
	untimed_run_end(writer, &run, weight, exits);
	program->time = writer->time;
}

static inline void put_pseudo_call(struct program *program, struct thread *thread)
{
	const uint32_t function = BLOCKED + below(FIRST_ORDINARY - BLOCKED);
	struct off_cpu_period period = { program->time, 0, 0, function == PREEMPTED };

	/* A filter of the recorder may leave out the call of a period. */
	bool has_call = function > PREEMPTED || below(4);
	if (has_call)
		write_entry(&thread->writer, function, program->time, NULL);
	if (function == SYSTEM_CALL && below(2)) {
		write_entry(&thread->writer, any_function(program), ++program->time, NULL);
		write_exit(&thread->writer, ++program->time, 0, NULL);
	}
	period.end = program->time += function == MARK ? 0 : below(8000);
	if (has_call)
		write_exit(&thread->writer, program->time, 0, NULL);
	if (function <= PREEMPTED)
		assert_true(ARRAY_PUSH(&thread->periods, period));
}

static inline void put_rare_step(struct program *program, struct thread *thread)
{
	static const unsigned flags[] = { CALL_UNWOUND, CALL_ESTIMATED, CALL_UNTIMED,
		                          CALL_UNFINISHED };
	struct task_writer *writer = &thread->writer;
	struct call_stack *stack = writer->stack, *fiber = &program->fibers[below(FIBERS)];
	uint64_t start = below(2) ? program->time : writer->time;

	switch (below(7)) {
	case 0:
		write_pause(writer, program->time, program->time + 700);
		program->time += 700;
		break;
	case 1:
		if (stack->calls.count)
			write_exit(writer, program->time, flags[below(COUNT_OF(flags))], NULL);
		break;
	case 2:
		write_earlier_entry(
			writer,
			&(struct open_call){ start, start - stack->paused, 0, any_function(program),
		                             below(5) ? CALL_UNTIMED * below(2) : CALL_INHERITED },
			program->time, NULL);
		break;
	case 3:
		if (!below(5))
			write_lost(writer, below(3), program->time);
		break;
	case 4:
		if (program->has_fibers && stack != fiber)
			write_switch(writer, fiber, program->time);
		break;
	default:
		put_pseudo_call(program, thread);
	}
}

static inline void put_step(struct program *program, struct thread *thread)
{
	struct task_writer *writer = &thread->writer;
	struct bytes some = bytes_of("values are bytes", 1 + below(16));
	const struct bytes *values = below(8) ? NULL : &some;

	program->time += 1 + below(below(30) ? 40 : 3000);
	if (!below(program->rarity))
		put_rare_step(program, thread);
	else if (program->has_runs && writer->stack->calls.count && !below(20))
		put_untimed_run(program, thread);
	else if (wants_entry(writer->stack, 0))
		write_entry(writer, any_function(program), program->time, values);
	else
		write_exit(writer, program->time, 0, values);
}

static inline void put_functions(struct trace_writer *trace)
{
	static char names[FUNCTION_LIMIT][8];
	static struct trace_function functions[FUNCTION_LIMIT] = {
		[BLOCKED].flags = TRACE_BLOCKED,
		[PREEMPTED].flags = TRACE_PREEMPTED,
		[SYSTEM_CALL].flags = TRACE_SYSTEM_CALL,
		[MARK].flags = TRACE_MARK,
	};

	for (unsigned id = 1; id < FUNCTION_LIMIT; id++) {
		snprintf(names[id], sizeof(names[id]), id < FIRST_ORDINARY ? "p%u" : "f%u",
		         id < FIRST_ORDINARY ? id : (id - FIRST_ORDINARY) / 2);
		functions[id].name = names[id];
		functions[id].source = "a.c";
		functions[id].line = id;
		functions[id].size = id % 20;
	}
	assert_int_equal(write_functions(trace, functions + 1, FUNCTION_LIMIT - 1), 1);
	write_info(trace, (const char *[]){ OFF_CPU_FACT, "yes" }, 1);
}

static inline void end_thread(struct program *program, struct thread *thread)
{
	task_writer_flush(&thread->writer);
	write_off_cpu(program->trace, &thread->task, thread->periods.items, thread->periods.count);
	write_task_end(program->trace, &thread->task);
	task_writer_free(&thread->writer);
	free(thread->home.calls.items);
	free(thread->periods.items);
}

/* The threads take turns, so that a fiber may go from one to another. Some calls never end. */
static inline void write_random_trace(struct store_settings store, unsigned turns)
{
	const struct digest_settings settings = { below(2) * 5000ULL, 2000 + below(20000),
		                                  SHORTEST_STORED, 1, false };
	struct program program = { .time = 1000,
		                   .function_count =
		                           below(2) ? 6 : FUNCTION_LIMIT - FIRST_ORDINARY };
	struct error error;

	program.rarity = 10U << below(8);
	program.has_fibers = !below(3);
	program.has_runs = below(3);
	store.digester = digest_maker_create(&settings);
	assert_non_null(program.trace = trace_writer_open(&store, &error));
	put_functions(program.trace);
	for (uint32_t i = 0; i < FIBERS; i++)
		program.fibers[i].id = i + 1;
	for (uint32_t i = 0; i < TASKS; i++) {
		struct thread *thread = &program.threads[i];

		thread->task = (struct task_record){
			.id = i + 1, .tid = 7 + (int)i, .start = program.time, .name = ""
		};
		write_task(program.trace, &thread->task);
		task_writer_init(&thread->writer, program.trace, &thread->task, &thread->home);
		thread->writer.op_limit = 1000;
	}
	while (turns--) {
		struct thread *thread = &program.threads[below(4) ? 0 : below(TASKS)];

		for (unsigned steps = below(program.has_runs ? 200 : 2000); steps; steps--)
			put_step(&program, thread);
		if (thread->writer.stack != &thread->home)
			write_switch(&thread->writer, &thread->home, program.time);
		assert_null(trace_writer_tend(program.trace));
	}
	for (uint32_t i = 0; i < TASKS; i++)
		end_thread(&program, &program.threads[i]);
	while (digest_maker_is_busy(store.digester) && !trace_writer_tend(program.trace))
		usleep(200);
	assert_null(trace_writer_finish(program.trace));
	trace_writer_free(program.trace);
	digest_maker_free(store.digester);
	for (uint32_t i = 0; i < FIBERS; i++)
		free(program.fibers[i].calls.items);
}
