/* The locks that threads waited for: how long, where, and who held them meanwhile. */
#pragma once

#include "analysis/deadlocks.h"
#include "analysis/path_table.h"
#include "analysis/wait_causes.h"

enum lock_role {
	LOCK_WAITER,
	LOCK_HOLDER,
};

/* The share of one call path in the waits for one mutex. */
struct lock_share {
	uint32_t mutex; /* the mutex's position before the mutexes were sorted */
	enum lock_role role;
	uint32_t path; /* 0 stands for the time in which no holder was seen */
	uint64_t time; /* how long this path waited, or others waited while it held the mutex */
	uint64_t count;
};

struct contended_mutex {
	const char *name; /* mangled, or "" */
	uint64_t address;
	int32_t pid;
	uint64_t waited, waits, longest;
	uint64_t failures; /* calls that ended without the mutex */

	/* Otherwise only its sleeps and wake-ups are known, and a holder's path is where it let go.
	 */
	bool has_calls;
	uint64_t locks, held;

	uint64_t blamed;                 /* the part of `waited` for which a holder is known */
	const struct lock_share *shares; /* waiters and then holders, each the longest first */
	size_t share_count;
};

struct contention {
	ARRAY(struct contended_mutex) mutexes; /* sorted by the time waited, longest first */
	ARRAY(struct lock_share) shares;
	struct map share_positions;
	struct path_table paths;
	uint64_t lock_count; /* of all mutexes whose calls were recorded */

	struct wait_causes causes;
	deadlock_links deadlocks;
};

/* Adds to the share with the same mutex, role and path. False when memory runs out, as below. */
bool add_lock_share(struct contention *contention, struct lock_share share);

/* Call this last. */
bool sort_contention(struct contention *contention);

void contention_free(struct contention *contention);
