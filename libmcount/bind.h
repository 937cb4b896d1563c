/*
 * Where a thread's state lies is known only at run time. Looking that up would cost each event two
 * loads and a register, so the offsets are written into the hooks' own instructions.
 */
#pragma once

#include "session.h"

extern bool are_hooks_bound;

/*
 * No other thread may be in a hook. If a policy forbids it, the hooks stay as they were. Those that
 * were never bound send every event through C.
 */
bool bind_hooks(intptr_t thread_offset, intptr_t rseq_pointer_offset);

/* Whether a site or a cache entry may lead to the assembly that writes an event. */
static inline bool can_record_in_assembly(void)
{
	return are_hooks_bound && session.settings.use_cycle_counter;
}
