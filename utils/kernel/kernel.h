/*
 * What the kernel reports about the traced threads: context switches, the tracepoints of -E and the
 * system calls of -k. The recorder owns this state, and each consumer empties one of its queues.
 */
#pragma once

#include "base/diagnostics.h"
#include "filter/filter.h"
#include "kernel/clock.h"
#include "kernel/kernel_queue.h"
#include "kernel/perf.h"
#include "kernel/sampler.h"
#include "kernel/tracefs.h"

enum {
	MAX_SYSTEM_CALLS = 4096, /* all higher numbers share one name */
	SYSTEM_CALL_NAME_SIZE = 64,
};

struct rename {
	pid_t pid, tid;
	uint64_t time;
	char name[16];
};

/* To initialise this struct, zero it and set `clock` and `diagnostics`. It then watches nothing. */
struct kernel {
	const struct tick_clock *clock;
	struct diagnostics *diagnostics;
	pthread_mutex_t lock; /* for `perf` and for the queues that are not held */
	struct perf perf;
	struct cpu_sampler sampler;
	struct kernel_queues queues;
	ARRAY(struct rename) renames; /* that the recorder has yet to take; none by an exec */
	ARRAY(struct tracepoint) tracepoints;
	struct map by_id; /* position, plus 1 */
	/* The tracepoints for the entry and the exit of any system call, or 0. */
	uint32_t entry_id, exit_id;
	struct pool pool;
};

void kernel_free(struct kernel *kernel);

/*
 * Both watch functions warn about what the kernel refuses. Watch the system calls first, so that -E
 * leaves them out.
 */
void watch_system_calls(struct kernel *kernel, const pid_list *tids);
void watch_tracepoints(struct kernel *kernel, struct filter *filter, const pid_list *tids);

/* Returns whether the sample is a new kernel event of the thread. */
bool take_sample(const struct kernel *kernel, struct kernel_queue *kernel_queue,
                 struct bytes sample, struct kernel_event *kernel_event);

void name_system_call(char name[SYSTEM_CALL_NAME_SIZE], uint32_t number);
