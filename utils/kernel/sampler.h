/*
 * Samples of where the traced threads run in user mode, from perf_event's cpu-clock. They have
 * buffers of their own, so that they never take the room of a context switch.
 */
#pragma once

#include <stdatomic.h>

#include "base/units.h"
#include "kernel/perf.h"

/*
 * The periods count a thread's time on the CPU. In a virtual machine a sample may cost the thread
 * 20 us.
 */
#define SLOW_SAMPLE_PERIOD MILLISECOND
#define QUICK_SAMPLE_PERIOD (500 * MICROSECOND)

/* A zeroed sampler takes no samples. */
struct cpu_sampler {
	struct perf perf;
	/* How many descriptors are for the slow rate; the rest are for the quick one. */
	size_t slow_count;
	atomic_bool may_quicken;
};

/* Starts at the slow rate. Returns 0, or the errno with which perf_event has refused. */
int samples_start(struct cpu_sampler *sampler, clockid_t clock, const pid_list *tids,
                  bool may_quicken);
void samples_stop(struct cpu_sampler *sampler);

/*
 * Switches to the quick rate, if that is allowed and has not happened yet. Any thread may call it.
 */
void samples_quicken(struct cpu_sampler *sampler);

/* The nanoseconds that a record of the sampler stands for, or 0 if it is no sample. */
uint64_t sample_period(const struct perf_record *record);
