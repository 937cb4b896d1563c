/* Finds the recorded callers of a call, including those that a view's filters leave out. */
#pragma once

#include "read/event.h"
#include "read/trace.h"

/*
 * The finder keeps its reading position in this many tasks. For any other task, it starts again at
 * the nearest chunk.
 */
enum {
	FOLLOWED_TASKS = 64
};

/* Functions, outermost first. */
struct callers {
	const uint32_t *items;
	size_t count;
};

/* A zeroed finder is ready for use. */
struct caller_finder {
	struct follower {
		struct decoder *decoder;
		uint32_t task;
		event_list events;
		size_t next;
		ARRAY(uint32_t) path; /* functions, by depth */
	} followers[FOLLOWED_TASKS];
};

/*
 * The entries must be given in order of time. The result is valid until the next call. False when
 * memory runs out.
 */
bool find_callers(struct caller_finder *finder, struct trace *trace, const struct event *entry,
                  struct callers *callers);
void caller_finder_free(struct caller_finder *finder);
