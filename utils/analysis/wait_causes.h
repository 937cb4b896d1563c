/* What kind of thing a thread has waited for, and whether it merely had nothing to do. */
#pragma once

#include "analysis/wakers.h"

enum wait_cause {
	CAUSE_LOCK,
	CAUSE_CONDITION, /* any other futex, such as that of a semaphore or a channel */
	CAUSE_FILE,
	CAUSE_SOCKET,
	CAUSE_PIPE, /* or an eventfd */
	CAUSE_SLEEP,
	CAUSE_CHILD, /* a process, or a thread that is joined */
	CAUSE_SIGNAL,
	CAUSE_OTHER,
	CAUSE_COUNT,
};

extern const char *const cause_names[CAUSE_COUNT];

/* The outermost places on a thread's stack at which it waits again and again, or 0. */
struct home {
	uint32_t of_any, of_polls;
};

struct wait_causes {
	struct waker_index index;
	struct map conditions;  /* the futexes that have shown to be no locks, by identity */
	struct map turn_takers; /* by condition: votes on whether its own waiters signal it */

	ARRAY(struct home) homes; /* by task */
};

/* As waker_index_make(). Idling can be told only from the waits of the whole run. */
int wait_causes_make(struct wait_causes *causes, struct trace *trace, uint64_t from, uint64_t to,
                     struct error *error);
void wait_causes_free(struct wait_causes *causes);

enum wait_cause cause_of(const struct wait_causes *causes, uint32_t task, const struct wait *wait);

/* Whether the thread waited for work to come, as one of a pool or an event loop does. */
bool is_idling(const struct wait_causes *causes, uint32_t task, const struct wait *wait);

/* Whether this is the poll of an event loop. */
bool is_loops_poll(const struct wait_causes *causes, uint32_t task, const struct wait *wait);
