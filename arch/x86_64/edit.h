/* The jumps that patches are made of. */
#pragma once

#include "instruction.h"

enum {
	LONG_JUMP = 5,
	SHORT_JUMP = 2
};

/* Whether every hook keeps the CPU's flags, and not only that of a site with SITE_KEEPS_FLAGS. */
#define ALL_HOOKS_KEEP_FLAGS false

/* Whether the thunk for one reference to a GOT slot would do for all others. */
#define THUNKS_SUIT_ANY_REFERENCE true

/* Whether a jump or a branch has room for the distance to the trampoline area. */
static inline bool can_reach_trampoline(const struct instruction *branch)
{
	return branch->relative_size == 4;
}
