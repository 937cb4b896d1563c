/* A time that a thread has spent off the CPU. */
#pragma once

#include "base/common.h"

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
