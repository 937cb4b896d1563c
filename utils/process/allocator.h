/* Which of a process's code is its allocator, as far as names and jumps tell. */
#pragma once

#include "base/map.h"
#include "process/target.h"

bool has_allocator(const struct target_module *entry);

enum allocator_part {
	ALLOCATOR_BY_NAME = 1,
	/* A malloc that ends with a jump leaves no frame of its own. This may be a chance find. */
	ALLOCATOR_BY_JUMP,
};

/* Maps the address of each such function to its enum allocator_part. False when memory runs out. */
bool find_allocator_functions(const struct target *target, struct map *functions);

/* Whether it is code of the threads that an allocator starts for itself. */
bool is_allocator_housekeeping(const struct target_module *entry, const struct symbol *function);
