/*
 * Who has ended a wait. The kernel tells an ordinary user nothing of that, so a wait is matched
 * with the system call of another thread that releases the same object meanwhile.
 */
#pragma once

#include "read/stored_waits.h"

enum waker_kind {
	WAKER_NONE,    /* a timer, a disk, or something else that is no thread */
	WAKER_UNKNOWN, /* a thread or a peer that was not traced */
	WAKER_CALL,    /* a system call of a traced thread */
	WAKER_EXIT,    /* the end of a traced thread or process */
	WAKER_HOLDER,  /* nothing yet: a thread has still got the lock */
};

struct waker {
	enum waker_kind kind;
	bool is_guess;
	uint32_t task;
	uint64_t time;           /* within the wait */
	const struct wait *call; /* of WAKER_CALL */
};

static inline bool is_thread(const struct waker *waker)
{
	return waker->kind >= WAKER_CALL;
}

/* A system call that may end the waits which want its key. */
struct release {
	uint64_t key;
	const struct wait *call;
	uint32_t task;
};

struct waker_index {
	const struct trace *trace;
	struct wait_table table;
	bool knows_switches; /* off_cpu_load() has succeeded */

	ARRAY(struct release) releases; /* by key and time */
	struct map futex_wakers;        /* positions in `releases`, plus 1, by the wait's address */
	struct map tasks;               /* the latest with each tid, plus 1 */
	ARRAY(uint32_t) by_end;         /* the tasks that have ended */
};

/* For the waits that touch this range. Free the index even after a failure. */
int waker_index_make(struct waker_index *index, struct trace *trace, uint64_t from, uint64_t to,
                     struct error *error);
void waker_index_free(struct waker_index *index);

/* Whether the thread slept in this system call, as far as the trace can tell. */
bool has_slept_in(const struct waker_index *index, uint32_t task, const struct wait *wait);

struct waker find_waker(const struct waker_index *index, uint32_t task, const struct wait *wait);

/* The calls that woke any thread on this wait's futex, from its start until `until`. */
size_t wake_ups_during(const struct waker_index *index, const struct wait *wait, uint64_t until,
                       const struct release **first);

/* What the wait was for. A poll may not know, and then the thread's next call tells. */
const struct wait_object *awaited_object(const struct waker_index *index, uint32_t task,
                                         const struct wait *wait);

/* The task that had this tid at that time, or NO_TASK. */
uint32_t task_with_tid(const struct waker_index *index, int32_t tid, uint64_t time);

/* The task whose end a futex wait is for, as in pthread_join(), or NO_TASK. */
uint32_t joined_task(const struct waker_index *index, uint32_t task, const struct wait *wait);

#define NO_TASK UINT32_MAX
