/* A time that a thread has spent off the CPU. */
#pragma once

#include "base/common.h"

/*
 * A key in the trace's info. Its value is "yes" if context switches were recorded, and else the
 * reason why not.
 */
#define OFF_CPU_FACT "context switches"

/* The names of the pseudo functions that stand for times off the CPU. */
#define BLOCKED_NAME "linux:schedule"
#define PREEMPTED_NAME BLOCKED_NAME " (pre-empted)"

struct off_cpu_period {
	uint64_t start, end;
	uint32_t cpu; /* the one that the thread came back on */
	bool was_preempted;
};
