/*
 * The kernel's reports about a thread arrive separately from its calls. They wait in this queue, as
 * kernel events, until the thread's ring has been read up to the same time.
 */
#pragma once

#include <sys/syscall.h>

#include "base/buffer.h"
#include "base/map.h"
#include "write/off_cpu.h"

enum kernel_event_kind {
	KERNEL_BLOCKED,
	KERNEL_PREEMPTED,
	KERNEL_NEW,
	KERNEL_EXIT,
	KERNEL_NAME,
	KERNEL_TRACEPOINT,
	KERNEL_PAGE_FAULT,

	/* The kernel events that begin before the end of one of these lie inside it. */
	KERNEL_SYSTEM_CALL,
	KERNEL_FUNCTION,
};

struct kernel_event {
	uint64_t start, end;
	uint8_t *data; /* a tracepoint's record, a call's arguments or a new name. Owned; or NULL */
	uint32_t data_size;
	uint32_t cpu_before, cpu;
	uint32_t number; /* of a system call, or a tracepoint's position */
	uint8_t kind;
	bool has_returned;
	bool woke_in_softirq;
	pid_t woken; /* the first thread that a system call has woken, or 0 */
	union {
		int64_t result;               /* of a system call */
		uint64_t address;             /* of a page fault */
		struct kernel_symbol *symbol; /* of a function */
		const char *place;            /* where a blocked thread slept, or NULL */
	};
	uint64_t caller;      /* the code that made the system call or the fault, or 0 */
	uint64_t vdso_caller; /* of a call that the vDSO may have made for somebody else, or 0 */
};

/* Gives the event a copy of the data. False when memory runs out. */
bool kernel_event_keep(struct kernel_event *kernel_event, const void *data, size_t size);

static inline bool is_kernel_call(const struct kernel_event *kernel_event)
{
	return kernel_event->kind >= KERNEL_SYSTEM_CALL;
}

static inline bool is_exec(const struct kernel_event *kernel_event)
{
	return kernel_event->kind == KERNEL_SYSTEM_CALL &&
	       (kernel_event->number == SYS_execve || kernel_event->number == SYS_execveat);
}

/*
 * There is one queue for each tid, not for each task, since the kernel may report on a thread
 * before it has a ring.
 */
struct kernel_queue {
	pid_t tid;
	ARRAY(struct kernel_event) kernel_events;
	size_t first;            /* the events before this position have been consumed */
	struct kernel_event off; /* has a start time while the thread is off the CPU */
	const char *place;       /* of the latest context switch */
	bool has_task, is_stray, has_first_cpu, is_in_kernel;
	ARRAY(struct off_cpu_period) unwritten;

	/* While a consumer holds the queue, new records wait here: see collect.c. */
	bool is_held;
	struct buffer deferred;
};

struct kernel_queues {
	ARRAY(struct kernel_queue *) all;
	ARRAY(struct kernel_queue *) strays; /* the queues that have kernel events but no task */
	struct map by_tid;                   /* position, plus 1 */
	size_t count_at_sweep;
};

void kernel_queues_free(struct kernel_queues *kernel_queues);

/* NULL when memory runs out. */
struct kernel_queue *kernel_queue_of(struct kernel_queues *kernel_queues, pid_t tid);
bool kernel_queue_add(struct kernel_queues *kernel_queues, struct kernel_queue *kernel_queue,
                      struct kernel_event kernel_event);

/* Drops the kernel events before `time` of the threads that had no ring by then. */
void kernel_queues_prune(struct kernel_queues *kernel_queues, uint64_t time);

static inline size_t kernel_events_left(const struct kernel_queue *kernel_queue)
{
	return kernel_queue ? kernel_queue->kernel_events.count - kernel_queue->first : 0;
}

static inline const struct kernel_event *next_kernel_event(const struct kernel_queue *kernel_queue)
{
	return &kernel_queue->kernel_events.items[kernel_queue->first];
}

/*
 * Ring events up to this time come before the next kernel event. For a time off the CPU, this is
 * its middle: a thread has no ring events then, so the middle is least affected by the small
 * difference between the two clocks.
 */
static inline uint64_t next_kernel_event_due(const struct kernel_queue *kernel_queue)
{
	const struct kernel_event *kernel_event = next_kernel_event(kernel_queue);

	return kernel_event->start + (kernel_event->end - kernel_event->start) / 2;
}

void skip_kernel_event(struct kernel_queue *kernel_queue);
void empty_kernel_queue(struct kernel_queue *kernel_queue);
