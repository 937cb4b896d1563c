/*
 * The periods in which each thread was off the CPU. They are also stored among the calls, where
 * filters apply to them. Here they are complete, and can be looked up for any call.
 */
#pragma once

#include "format/off_cpu.h"
#include "read/trace.h"

struct off_cpu_time {
	uint64_t blocked, preempted;
};

/*
 * Must succeed before the other functions are used. If the trace has no context switches, it fails
 * with the cause and the cure.
 */
int off_cpu_load(struct trace *trace, struct error *error);
PURE bool off_cpu_is_loaded(const struct trace *trace);

/* `task` is an index in trace_tasks(). Thread-safe. */
struct off_cpu_time off_cpu_between(const struct trace *trace, uint32_t task, uint64_t from,
                                    uint64_t to);

/* Finds the periods that overlap the range, and returns their number. */
size_t off_cpu_periods(const struct trace *trace, uint32_t task, uint64_t from, uint64_t to,
                       const struct off_cpu_period **periods);
