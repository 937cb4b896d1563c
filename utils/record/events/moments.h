/* Stores the moments of a thread's timeline among its calls. */
#pragma once

#include "record/events/timeline.h"

struct task;

extern const struct moment_function {
	const char *name;
	uint32_t flags;
} moment_kinds[MOMENT_TRACEPOINT];

/* Whether the next one is stored. A thread without calls gets only those that an option names. */
bool is_moment_shown(const struct task *task);

/* `task_end` is 0 unless no event of the task will follow. */
void store_moment(struct task *task, uint64_t task_end);

/* For a snapshot, which cannot wait for the thread's next event. */
void store_moments_so_far(struct task *task, uint64_t now);

/* Stores what is left of a task that ends, up to a time. */
void store_last_moments(struct task *task, uint64_t until);
void flush_off_cpu(struct task *task);
