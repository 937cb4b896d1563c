/*
 * When each thread was off the CPU. These times are also among the calls, where filters apply to
 * them; here they are whole, and can be looked up for any call.
 */
#pragma once

#include "format/off_cpu.h"
#include "read/trace.h"

struct off_cpu_time {
	uint64_t blocked, preempted;
};

/* Fails, with the cause and the cure, if the trace has none. Then the rest may be used. */
int off_cpu_load(struct trace *trace, struct error *error);
PURE bool off_cpu_is_loaded(const struct trace *trace);

/* `task` is an index in trace->tasks. Thread-safe. */
struct off_cpu_time off_cpu_between(const struct trace *trace, uint32_t task, uint64_t from,
                                    uint64_t to);

/* Those that overlap the range. Returns how many. */
size_t off_cpu_periods(const struct trace *trace, uint32_t task, uint64_t from, uint64_t to,
                       const struct off_cpu_period **periods);
