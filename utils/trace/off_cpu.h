/*
 * When each thread was off the CPU. These times are also among the calls, where filters apply to
 * them; here they are whole, and can be looked up for any call.
 */
#pragma once

#include "trace/trace.h"
#include "trace/writer.h"

/* In the trace's info, "yes" if they were recorded, else the reason why not. */
#define OFF_CPU_FACT "context switches"

/* The functions that stand for them. */
#define BLOCKED_NAME "linux:schedule"
#define PREEMPTED_NAME BLOCKED_NAME " (pre-empted)"

struct off_cpu_period {
	uint64_t start, end;
	uint32_t cpu; /* the one that the thread came back on */
	bool was_preempted;
};

/* A task's periods must come in order of time, and must not overlap. */
void write_off_cpu(struct trace_writer *writer, const struct task_record *task,
                   const struct off_cpu_period *periods, size_t count);

struct off_cpu_time {
	uint64_t blocked, preempted;
};

/* Fails, with the cause and the cure, if the trace has none. Then the rest may be used. */
int off_cpu_load(struct trace *trace, struct error *error);

/* `task` is an index in trace->tasks. Thread-safe. */
struct off_cpu_time off_cpu_between(const struct trace *trace, uint32_t task, uint64_t from,
                                    uint64_t to);

/* Those that overlap the range. Returns how many. */
size_t off_cpu_periods(const struct trace *trace, uint32_t task, uint64_t from, uint64_t to,
                       const struct off_cpu_period **periods);
