/*
 * What the kernel reports about the traced threads: context switches, the tracepoints of -E, the
 * system calls of -k and the functions of -K. The recorder owns this state, and each consumer
 * empties one of its queues.
 */
#pragma once

#include "base/diagnostics.h"
#include "filter/filter.h"
#include "kernel/clock.h"
#include "kernel/function_graph.h"
#include "kernel/kernel_queue.h"
#include "kernel/kernel_symbols.h"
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
	struct tracepoint waking; /* its id is 0 unless it is watched for the system calls */
	struct kernel_symbols symbols;
	struct function_graph graph;
	struct pool pool;
};

void kernel_free(struct kernel *kernel);

/*
 * The watch functions warn about what the kernel refuses. Watch the system calls first, so that -E
 * leaves them out. With them come page faults, wake-ups and the places where threads sleep.
 */
void watch_system_calls(struct kernel *kernel, const pid_list *tids);
void watch_kernel_functions(struct kernel *kernel, const struct function_graph_settings *settings,
                            const pid_list *tids);
void watch_tracepoints(struct kernel *kernel, struct filter *filter, const pid_list *tids);

/* Returns whether the sample is a new kernel event of the thread. */
bool take_sample(struct kernel *kernel, struct kernel_queue *kernel_queue, struct bytes sample,
                 struct kernel_event *kernel_event);

/* The same, for a record of the function graph. */
bool take_function_record(const struct kernel *kernel, struct kernel_queue *kernel_queue,
                          const struct perf_record *record, struct kernel_event *kernel_event);

void name_system_call(char name[SYSTEM_CALL_NAME_SIZE], uint32_t number);
