/*
 * Finds how long a call was off the CPU. A thread's periods off the CPU are first assigned to the
 * stacks that it was running, so that a call on a fiber is not charged for what happens while it is
 * suspended.
 */
#pragma once

#include <sched.h>

#include "read/event.h"
#include "read/off_cpu.h"
#include "read/view.h"

struct waits {
	const struct view *view;
	/* Sorted by stack and time; the last item is a sentinel. */
	ARRAY(struct stack_period) periods;
};

/*
 * Reads the whole trace. Fails, saying why, if the trace has no context switches. Free `waits` even
 * then.
 */
int waits_load(struct waits *waits, const struct view *view, struct error *error);

/* Reads no calls. It holds only if the caller then finds that no stack was ever suspended. */
int waits_load_without_fibers(struct waits *waits, const struct view *view, struct error *error);
void waits_free(struct waits *waits);

/* Of one call, or the sum for several. */
struct waited {
	uint64_t blocked, preempted;
	uint64_t periods;
};

static inline void waited_add(struct waited *sum, struct waited more)
{
	sum->blocked += more.blocked;
	sum->preempted += more.preempted;
	sum->periods += more.periods;
}

/*
 * The result never exceeds the call's total time. `hint` must start as 0, and speeds up the next
 * search. Thread-safe.
 */
struct waited waits_of_call(const struct waits *waits, const struct event *exit, size_t *hint);

/* Adds to `cpus` the CPUs that the call ran on. */
void cpus_of_call(const struct waits *waits, const struct event *exit, cpu_set_t *cpus);
