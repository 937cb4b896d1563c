/* The jumps that patches are made of. Every patch is one instruction. */
#pragma once

#include "instruction.h"

enum {
	LONG_JUMP = INSTRUCTION_SIZE,
	SHORT_JUMP = 0 /* there is none */
};

/* Whether every hook keeps the CPU's flags, and not only that of a site with SITE_KEEPS_FLAGS. */
#define ALL_HOOKS_KEEP_FLAGS true

/* Whether the thunk for one reference to a GOT slot would do for all others. */
#define THUNKS_SUIT_ANY_REFERENCE false

/* Whether a jump or a branch has room for the distance to the trampoline area. */
static inline bool can_reach_trampoline(const struct instruction *branch)
{
	return branch->flow == FLOW_JUMP;
}
