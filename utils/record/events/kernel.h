/* The kernel's tracepoints of -E, and the system calls of -k. */
#pragma once

#include "process/proc.h"
#include "record/events/kernel_queue.h"
#include "record/events/tracefs.h"

struct recorder;
struct task;

enum {
	MAX_SYSTEM_CALLS = 4096, /* all higher numbers share one name */
	SYSTEM_CALL_NAME_SIZE = 64,
};

struct kernel_events {
	ARRAY(struct tracepoint) tracepoints;
	struct map by_id;             /* position, plus 1 */
	uint32_t entry_id, exit_id;   /* of the tracepoints of all system calls, or 0 */
	ARRAY(uint32_t) system_calls; /* their functions, by number */
	uint64_t runtime_size;        /* from the runtime's start to its struct resident */
	struct pool pool;
};

/* Warns of what cannot be had. */
void watch_kernel(struct recorder *recorder, const pid_list *tids);
void kernel_events_free(struct kernel_events *kernel);

/* Returns whether the sample is a new moment of the thread. */
bool take_sample(struct recorder *recorder, struct kernel_queue *kernel_queue, struct bytes sample,
                 struct kernel_event *kernel_event);

/* Whether the runtime made the system call that this moment comes from. */
bool is_runtimes_own(const struct task *task, const struct kernel_event *kernel_event);

void name_system_call(char name[SYSTEM_CALL_NAME_SIZE], uint32_t number);
uint32_t system_call_function(struct recorder *recorder, uint32_t number);
