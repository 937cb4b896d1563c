/* Stores the kernel events of a thread's kernel queue among its calls. */
#pragma once

#include "consume/consumer.h"

#define PAGE_FAULT_NAME "linux:page-fault"

extern const struct kernel_event_function {
	const char *name;
	uint32_t flags;
} kernel_event_kinds[KERNEL_TRACEPOINT];

/* Whether the next one is stored. A thread without calls gets only those that an option names. */
bool is_kernel_event_shown(const struct consumer *consumer);

/* `task_end` is 0 unless no event of the task will follow. */
void store_kernel_event(struct consumer *consumer, uint64_t task_end);

/* For a snapshot, which cannot wait for the thread's next event. */
void store_kernel_events_so_far(struct consumer *consumer, uint64_t now);

/* Stores what is left of a task that ends, up to a time. */
void store_last_kernel_events(struct consumer *consumer, uint64_t until, uint64_t process_end,
                              bool has_execed);
void flush_off_cpu(struct consumer *consumer);
