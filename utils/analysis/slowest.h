/* The longest single calls of a view. */
#pragma once

#include "base/buffer.h"
#include "read/event.h"
#include "read/view.h"

enum {
	MAX_SLOW_CALLS = 10000,
	MAX_CALLERS = 1000, /* of a deeper stack, the innermost are kept */
};

struct slow_call {
	struct event entry, exit; /* their values are in the two buffers */
	struct buffer arguments, result;
	ARRAY(uint32_t) callers; /* functions, outermost first */
	uint64_t off_cpu;        /* the part of its total time spent off the CPU */
	uint64_t awaited;        /* the part of that in which it was a suspended coroutine */
	bool changes_thread;     /* it ran on a fiber that moved to another thread */
};

struct slow_calls {
	struct slow_call *items; /* the longest first; of equal ones, the earliest */
	size_t count, capacity;
	bool knows_cpu_time;
};

/*
 * Finds the longest calls of all functions with the name of `function`, or of any function if that
 * is 0. `knows_cpu_time` says whether off_cpu_load() has succeeded. Free the calls even after a
 * failure.
 */
int find_slowest(struct view *view, uint32_t function, size_t count, bool knows_cpu_time,
                 struct slow_calls *calls, struct error *error);
void slow_calls_free(struct slow_calls *calls);
