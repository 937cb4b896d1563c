/* Call paths, each kept once and known by a number. Path 0 is the empty one. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "base/pool.h"

#define UNKNOWN_PATH UINT32_MAX

/* The last step of a call path. */
struct path_step {
	uint32_t parent;
	uint32_t function;
	const char *site; /* printable; only in a recorded call of a mutex function, else NULL */
};

/* A zeroed table is empty. */
struct path_table {
	ARRAY(struct path_step) steps;
	struct map positions; /* by parent, and function or site */
	struct string_map sites;
	struct pool pool;
};

void path_table_free(struct path_table *paths);

/* `id` tells the step from its parent's others. Returns UNKNOWN_PATH when memory runs out. */
uint32_t add_path_step(struct path_table *paths, struct path_step step, uint32_t id);

/* The longest path with which both begin. */
uint32_t common_path(const struct path_table *paths, uint32_t left, uint32_t right);
