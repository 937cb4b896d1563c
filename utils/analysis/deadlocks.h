/* The threads that waited for each other in a circle when the recording ended. */
#pragma once

#include "analysis/wakers.h"

/* A thread that waits for the next one of its cycle. */
struct deadlock_link {
	uint32_t task, next_task;
	uint32_t path;
	const struct wait *wait;
	bool is_first, is_last; /* of a cycle */
};

typedef ARRAY(struct deadlock_link) deadlock_links;

/* Leaves the paths 0. False when memory runs out. */
bool find_deadlocks(const struct waker_index *index, deadlock_links *links);
