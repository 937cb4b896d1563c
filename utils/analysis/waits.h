/*
 * How long a call was off the CPU. A thread's periods are first dealt out to the stacks that it
 * ran, so that a call on a fiber is not charged for what happens while it is suspended.
 */
#pragma once

#include <sched.h>

#include "read/event.h"
#include "read/off_cpu.h"
#include "read/view.h"

struct waits {
	const struct view *view;
	ARRAY(struct stack_period) periods; /* by stack, then by time; the last is no period */
};

/* Reads the whole trace. Fails, saying why, if it has no context switches. Free it even then. */
int waits_load(struct waits *waits, const struct view *view, struct error *error);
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

/* Never more than the call's total time. `hint` starts as 0, and spares searching. Thread-safe. */
struct waited waits_of_call(const struct waits *waits, const struct event *exit, size_t *hint);

/* Adds those that the call ran on. */
void cpus_of_call(const struct waits *waits, const struct event *exit, cpu_set_t *cpus);
