/* Keeping each thread's slowdown within a share, by unhooking what is called most and runs
 * shortest. */
#pragma once

#include "base/array.h"

struct task;

struct call_sample {
	uint32_t calls;
	uint64_t time; /* of those that have ended */
};

struct budget {
	const struct task *sampled;        /* the one thread that is being looked at, or NULL */
	ARRAY(struct call_sample) samples; /* by function */
	uint64_t sampled_until;            /* a position in its ring */
	uint64_t first_time, last_time, call_count;
};

/* What a thread may yet spend in hooks. */
struct allowance {
	double credit;
	uint64_t time, head;
};

/* Call it before the thread's ring is drained. */
void budget_observe(struct task *task);
