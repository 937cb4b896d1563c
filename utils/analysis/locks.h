/* The mutexes that threads waited for: how long, where, and who held them meanwhile. */
#pragma once

#include "analysis/lock_calls.h"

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
	uint64_t locks, held;
	uint64_t blamed;                 /* the part of `waited` for which a holder is known */
	const struct lock_share *shares; /* waiters and then holders, each the longest first */
	size_t share_count;
};

struct contention {
	ARRAY(struct contended_mutex) mutexes; /* sorted by the time waited, longest first */
	ARRAY(struct lock_share) shares;
	struct lock_paths paths;
	uint64_t lock_count; /* of all mutexes */
};

/* Free `contention` even after a failure. */
int find_contention(struct view *view, struct contention *contention, struct error *error);
void contention_free(struct contention *contention);
