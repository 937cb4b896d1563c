/* The mutexes that threads waited for: how long, where, and who held them meanwhile. */
#pragma once

#include "analysis/lock_calls.h"

enum lock_role {
	LOCK_WAITER,
	LOCK_HOLDER,
};

/* One call path's part in the waits for one mutex. */
struct lock_share {
	uint32_t mutex; /* its position before they were sorted */
	enum lock_role role;
	uint32_t path; /* 0 for the time in which nobody was seen to hold it */
	uint64_t time; /* that was waited: by this path, or by others while it held the mutex */
	uint64_t count;
};

struct contended_mutex {
	const char *name; /* mangled, or "" */
	uint64_t address;
	int32_t pid;
	uint64_t waited, waits, longest;
	uint64_t failures; /* calls that ended without the mutex */
	uint64_t locks, held;
	uint64_t blamed;                 /* the part of `waited` that has a holder */
	const struct lock_share *shares; /* waiters and then holders, each the longest first */
	size_t share_count;
};

struct contention {
	ARRAY(struct contended_mutex) mutexes; /* the longest waited for first */
	ARRAY(struct lock_share) shares;
	struct lock_paths paths;
	uint64_t lock_count; /* of all mutexes */
};

/* Free it even after a failure. */
int find_contention(struct view *view, struct contention *contention, struct error *error);
void contention_free(struct contention *contention);
