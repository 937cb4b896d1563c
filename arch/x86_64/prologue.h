/* Making a function call a hook first, when it was not built to. */
#pragma once

#include "edit.h"
#include "islands.h"

struct patcher {
	struct code_map *map;
	struct edit *edit;
	struct islands islands;
};

enum patch_result {
	PATCH_DONE,
	PATCH_NO_ISLAND, /* a neighbour may yet free one */
	PATCH_TOO_SHORT,
	PATCH_UNKNOWN_CODE,
	PATCH_UNMOVABLE,
	PATCH_ENTERED_INSIDE,
};

struct patch_request {
	const struct extent *function;
	uint32_t plan_function;
	uint32_t first_pad; /* the lowest address where an exception lands in it, or 0 */
	bool frees_island;  /* if it can, it should move five bytes more than it needs */
};

/* On success, `moved_end` is where the original code takes over again. */
enum patch_result patch_function(struct patcher *patcher, const struct patch_request *request,
                                 uint32_t *moved_end);

/* Routes the system call whose number is set at `at` through the hooks. False if it is none. */
bool patch_syscall_with_number(struct patcher *patcher, uint32_t at);

/* The same for libc's syscall(), whose number is an argument. */
bool patch_syscall_function(struct patcher *patcher, const struct extent *function);
