/*
 * The tasks, processes and images of a recording, until the sweep that finds them dead. The
 * recorder owns them. Each task has one ring, and `by_ring` leads from that ring's index back to
 * the task.
 */
#pragma once

#include "consume/consumer.h"
#include "record/draining.h"
#include "record/events/counters.h"
#include "record/service/budget.h"
#include "record/service/descent.h"
#include "record/task_index.h"
#include "record/task_name.h"

struct recorder;

enum {
	IDS_OF_THE_DEAD = 2 /* `foreign_ids` of a thread that had ended when it was looked for */
};

/* One address space. */
struct process {
	struct stack_space stacks;
	size_t task_count;
	uint64_t end_time;    /* if it is known: calls that were still open end then */
	uint64_t last_seen;   /* the latest event of a thread that has ended */
	uint32_t revision;    /* of its hooks: see struct repatch_state */
	uint64_t rehook_time; /* not before this */
};

/* While a thread orders its calls, the recorder polls its ring. */
struct task_watch {
	uint64_t head_word; /* as it was last seen */
	uint64_t until;
};

struct task {
	struct consumer consumer;
	struct recorder *recorder;
	struct ring_owner owner;
	struct process *process;
	struct counters counters;
	uint32_t ring_index;
	uint32_t stirring_position; /* plus 1, or 0 while it rests */
	uint32_t turns_to_rest;
	struct task_name name;
	uint64_t chunk_at_sweep, flush_time;
	struct allowance allowance;
	struct task_counts counts;
	struct task_load load;
	struct task_watch watch;
	bool is_dead;     /* or the recording has ended */
	bool awaits_ring; /* it was running before the recording, and has not claimed one itself */
	bool is_hooking;  /* it has announced new modules, and its time is in no call meanwhile */
	bool has_execed;  /* so the name that its tid has now is another program's */
};

/* A process that is between two images, and so has no ring and no mapping. */
struct pending_exec {
	pid_t pid, tid;
	bool is_seized;
};

struct task_table {
	ARRAY(struct task *) all;
	ARRAY(struct task *) stirring; /* those that do not rest: see resting.h */
	ARRAY(struct task *) by_ring;
	struct task_index index;
	ARRAY(struct image *) images;
	struct map images_by_token; /* position, plus 1 */
	ARRAY(struct pending_exec) execs;
	uint32_t claims_seen;
	uint32_t last_task_id, last_stack_id;
	size_t count_at_sweep;
	uint64_t next_sweep;
};

/* All tasks must be finished. */
void task_table_free(struct task_table *tasks);
void forget_exec(struct task_table *tasks, pid_t pid);

void sweep_tasks(struct recorder *recorder);
void release_ring(struct task *task);
void finish_task(struct recorder *recorder, size_t position);
void finish_tasks_without_open_calls(struct recorder *recorder);
void finish_all_tasks(struct recorder *recorder);
