/* The stack of a worker that builds a tree from whole paths, and the node that each path has. */
#pragma once

#include "analysis/path_sketch.h"

enum {
	KNOWN_PATH_BITS = 15
};

struct stacked_call {
	uint64_t hash; /* of the groups, from the outermost call down */
	uint32_t function;
};

struct known_path {
	uint64_t hash;
	uint32_t node;
};

struct open_calls {
	ARRAY(struct stacked_call) calls; /* by depth, plus 1 */
	struct focus focus;
	struct known_path *known; /* a cache of recent paths */
	bool has_failed;          /* memory has run out */
};

/* Call this before the others, for each list. False when memory runs out. */
bool open_calls_start(struct open_calls *open);
void open_calls_free(struct open_calls *open);

/* Makes room for the event's call, and notes its image. False when memory runs out. */
bool open_calls_reach(struct open_calls *open, const struct path_sketch *sketch,
                      const struct event *event);

static inline bool open_calls_have_reached(const struct open_calls *open, const struct event *event)
{
	return event->depth && (size_t)event->depth + 2 <= open->calls.count;
}

/* Puts a call on the stack, and returns its path's hash. */
static inline uint64_t stack_call(struct stacked_call *calls, const uint32_t *groups,
                                  const struct event *event)
{
	uint32_t group = groups[event->function];
	uint64_t hash = extend_hash(calls[event->depth].hash, group);

	calls[event->depth + 1] = (struct stacked_call){ hash, group };
	return hash;
}

/*
 * Takes items out of `rest`, up to the next exit of an outermost call of the part's function, and
 * returns that. Its callers are then on the stack. NULL at the end, or if `has_failed` is set.
 */
const struct event *next_outermost_exit(struct open_calls *open, const struct path_sketch *sketch,
                                        struct call_list *rest);

static inline struct known_path *known_path_for(struct known_path *known, uint64_t hash)
{
	return &known[hash >> (64 - KNOWN_PATH_BITS)];
}
