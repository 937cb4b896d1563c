/* Finds a task by its ids, in a time that does not grow with the number of tasks. */
#pragma once

#include "base/map.h"
#include "protocol/arena.h"

struct recorder;
struct task;

struct task_index {
	struct map by_kernel_ids, by_thread, by_process;
	bool is_built;
};

void index_new_task(struct task *task);

/* Call this when a task ends. Tasks end in batches, and the next search builds the index anew. */
void task_index_clear(struct task_index *index);

/* A `tid` of 0 stands for any thread. Tasks in another PID namespace are not found. */
struct task *task_with_ids(struct recorder *recorder, int32_t pid, int32_t tid);

/* A task with this owner's address space, and with its tid or its pid. */
struct task *task_of_same_thread(struct recorder *recorder, const struct ring_owner *owner);
struct task *task_of_same_process(struct recorder *recorder, const struct ring_owner *owner);
