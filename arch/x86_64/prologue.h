/* Making a function call a hook first, when it was not built to. */
#pragma once

#include "edit.h"
#include "islands.h"

struct patcher {
	struct code_map *map;
	struct edit *edit;
	struct islands islands;
};

/* After code_map_end(). False when memory runs out. */
static inline bool patcher_begin(struct patcher *patcher)
{
	return islands_init(&patcher->islands, patcher->map);
}

static inline void patcher_free(struct patcher *patcher)
{
	islands_free(&patcher->islands);
}

/* Whether the first can use an island in the second. */
static inline bool are_neighbours(const struct extent *user, const struct extent *owner)
{
	return is_within_short_reach(user->start, owner->start);
}

/* `function` is not the last. */
static inline bool needs_neighbour(const struct code_map *map, const struct extent *function)
{
	return function[1].start - skip_landing_mark(&map->code, function->start) < LONG_JUMP;
}

/* A static libc's own mcount, or the like, becomes ours. */
void patch_libc_hook(struct patcher *patcher, const struct extent *function, enum hook hook);

/* On success, `moved_end` is where the original code takes over again. */
enum patch_result patch_function(struct patcher *patcher, const struct patch_request *request,
                                 uint32_t *moved_end);

/* Routes the system call whose number is set at `at` through the hooks. False if it is none. */
bool patch_syscall_with_number(struct patcher *patcher, uint32_t at);

/* The same for libc's syscall(), whose number is an argument. */
bool patch_syscall_function(struct patcher *patcher, const struct extent *function);
