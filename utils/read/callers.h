/* The callers of a call as they were recorded, with those that a view's filters leave out. */
#pragma once

#include "read/event.h"
#include "read/trace.h"

/* How many tasks keep their place. For another, reading starts again at the nearest chunk. */
enum {
	FOLLOWED_TASKS = 64
};

/* Functions, outermost first. */
struct callers {
	const uint32_t *items;
	size_t count;
};

/* All zero is a new one. */
struct caller_finder {
	struct follower {
		struct decoder *decoder;
		uint32_t task;
		event_list events;
		size_t next;
		ARRAY(uint32_t) path; /* functions, by depth */
	} followers[FOLLOWED_TASKS];
};

/* Ask in order of time. The answer lasts until the next. False when memory runs out. */
bool find_callers(struct caller_finder *finder, struct trace *trace, const struct event *entry,
                  struct callers *callers);
void caller_finder_free(struct caller_finder *finder);
