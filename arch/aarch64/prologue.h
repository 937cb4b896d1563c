/* Making a function call a hook first, when it was not built to. */
#pragma once

#include "code_map.h"
#include "edit.h"

struct patcher {
	struct code_map *map;
	struct edit *edit;
};

/* Every function has room for its own jump, so these four have nothing to do. */
static inline bool patcher_begin(struct patcher *patcher)
{
	(void)patcher;
	return true;
}

static inline void patcher_free(struct patcher *patcher)
{
	(void)patcher;
}

static inline bool are_neighbours(const struct extent *user, const struct extent *owner)
{
	return user == owner;
}

static inline bool needs_neighbour(const struct code_map *map, const struct extent *function)
{
	(void)map;
	(void)function;
	return false;
}

/* A static libc's own mcount returns at once, since its callers are patched instead. */
void patch_libc_hook(struct patcher *patcher, const struct extent *function, enum hook hook);

/* On success, `moved_end` is where the original code takes over again. */
enum patch_result patch_function(struct patcher *patcher, const struct patch_request *request,
                                 uint32_t *moved_end);

/* Routes the system call whose number is set at `at` through the hooks. False if it is none. */
bool patch_syscall_with_number(struct patcher *patcher, uint32_t at);

/* The same for libc's syscall(), whose number is an argument. */
bool patch_syscall_function(struct patcher *patcher, const struct extent *function);
