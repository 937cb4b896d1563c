/*
 * A trace whose calls are made up from call paths, each as long as its weight. So whatever shows or
 * exports a profile of time can do the same for bytes.
 */
#pragma once

#include "read/trace.h"

#define UNKNOWN_CODE "(unknown code)"

struct weighed_path {
	uint32_t task, path;
	uint64_t weight;
};

struct weighed_paths {
	ARRAY(struct weighed_path) list; /* by task */

	/* Path 0 is the empty one, and function 0 is unknown code. Returns the parent. */
	uint32_t (*step)(const void *context, uint32_t path, uint32_t *function);
	const void *context;
};

/* It takes over the list, and borrows the rest and from `origin`. NULL when memory runs out. */
struct trace *weighed_trace_create(const struct trace *origin, const struct weight *weight,
                                   struct weighed_paths *paths);
