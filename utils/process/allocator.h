/* Finds the code of a process's memory allocator, as far as names and jumps reveal it. */
#pragma once

#include "base/map.h"
#include "process/target.h"

bool has_allocator(const struct target_module *entry);

enum allocator_part {
	ALLOCATOR_BY_NAME = 1,
	/*
	 * An allocator function jumps to this code. A malloc that ends with a tail call leaves no
	 * frame of its own, so such code counts too, though it may be unrelated.
	 */
	ALLOCATOR_BY_JUMP,
};

/*
 * Maps the address of each allocator function to its enum allocator_part. False when memory runs
 * out.
 */
bool find_allocator_functions(const struct target *target, struct map *functions);

/* Whether the function belongs to a background thread that an allocator starts for itself. */
bool is_allocator_housekeeping(const struct target_module *entry, const struct symbol *function);
