/* The jumps that patches are made of. */
#pragma once

#include "code/editing.h"
#include "instruction.h"

enum {
	LONG_JUMP = 5,
	SHORT_JUMP = 2
};

/* Whether every hook keeps the CPU's flags, and not only that of a site with SITE_KEEPS_FLAGS. */
#define ALL_HOOKS_KEEP_FLAGS false

/* For a short jump that ends at `from`. */
static inline bool is_within_short_reach(uint32_t from, uint32_t to)
{
	return (int32_t)(to - from) >= INT8_MIN && (int32_t)(to - from) <= INT8_MAX;
}

/* Whether a jump or a branch has room for the distance to the trampoline area. */
static inline bool can_reach_trampoline(const struct instruction *branch)
{
	return branch->relative_size == 4;
}
