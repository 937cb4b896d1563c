/* What the files of this folder share. */
#pragma once

#include "kernel/perf.h"
#include "record/jit/functions.h"
#include "record/recorder.h"
#include "write/stack_writer.h"

#define NO_JIT_SAMPLES "JIT code is not shown, since it is known only from samples: "

struct late_address {
	uint64_t address;
	uint32_t number;
};

struct jit_process {
	uint32_t token; /* of its address space */
	const struct image *image;
	struct jit_files files;
	bool is_jvm;
	bool is_watched;        /* its stacks are sampled */
	uint64_t nameless_time; /* by the ordinary samples, in code of no module */
	uint64_t search_time, search_interval;
	uint64_t read_time;

	ARRAY(struct late_address) late; /* still without a name */
	struct map late_numbers;         /* plus 1, by address */

	ARRAY(struct stack_writer) threads; /* those that have run JIT code */
	struct map thread_positions;        /* plus 1, by task id */
};

struct jit {
	struct recorder *recorder;
	struct perf perf;
	ARRAY(struct jit_process *) processes;
	struct map positions; /* plus 1, by pid */
	struct jit_functions functions;
	struct stack_sample sample;
	uint32_t last_task_id, late_count;
	uint64_t now, tend_time;
	int64_t skew; /* see clock_skew() */
	bool has_skew;
	size_t max_chain;       /* the addresses that the kernel gives at most */
	uint64_t nameless_time; /* of the processes that have ended without any names */
	bool has_nameless_jvm;
	uint64_t taskless_time; /* in JIT code, of the threads that have no task */
};

/* Starts to sample the stacks of these threads and their descendants. */
void watch_stacks(struct jit *jit, const pid_list *tids);

/* Stores a record of the sampler. */
void take_stack(struct jit *jit, struct jit_process *process, struct task *task,
                const struct perf_record *record);

/* Reads what the process has added to its files, and names the late frames that this covers. */
void read_new_names(struct jit *jit, struct jit_process *process);
