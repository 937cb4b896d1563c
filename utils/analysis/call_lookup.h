/* Looks up what threads were doing at given times. It reads only the chunks that hold those. */
#pragma once

#include "analysis/path_table.h"
#include "read/view.h"

struct path_query {
	uint32_t task;
	uint64_t time;
	uint32_t *path; /* gets the calls that are open then, without the kernel's */
};

typedef ARRAY(struct path_query) path_queries;

static inline uint64_t middle_of(uint64_t from, uint64_t to)
{
	return from + (to - from) / 2;
}

/* The queries are sorted meanwhile. `view` must have no range. False when memory runs out. */
bool find_paths(struct view *view, path_queries *queries, struct path_table *paths);

struct stretch {
	uint32_t task;
	uint32_t owner; /* the stretches of one owner are added up */
	uint64_t from, to;
};

typedef ARRAY(struct stretch) stretch_list;

/* In place of a function: the time that the hooks have taken. */
#define IN_THE_HOOKS UINT32_MAX

/*
 * Adds the self time of each function in the stretches to `times`, whose keys are an owner above
 * 32 bits of a function. Time outside all calls is left out. It empties `stretches`.
 */
bool find_self_times(struct view *view, stretch_list *stretches, struct map *times);
