/* Keeping each thread's slowdown within a share, by moving down what is called most and runs
 * shortest. */
#pragma once

#include "base/array.h"

struct task;

struct call_sample {
	uint32_t timed_calls, ordered_calls;
	uint64_t time; /* of the timed ones that have ended */
};

struct budget {
	const struct task *sampled;        /* the one thread that is being looked at, or NULL */
	ARRAY(struct call_sample) samples; /* by function */
	uint64_t sampled_until;            /* a position in its ring */
	uint64_t start_time, last_time, running_time, call_count;
	uint64_t event_count;                     /* of all threads so far */
	uint64_t counted_calls, time_in_counters; /* the same; the time is by samples */
};

/* What a thread may yet spend in hooks. */
struct allowance {
	double credit; /* for the calls that are recorded */
	uint64_t time, head;

	double savings;        /* for those that are counted */
	double counting_share; /* of its time, lately */
	uint64_t counted_at;
};

/* Call it before the thread's ring is drained. */
void budget_observe(struct task *task);
