/* The hooks of --heap in a module that holds an allocator: see protocol/heap.h. */
#pragma once

#include "plan/draft.h"

/* In order of use. The first comes before the module's symbols are read. */
void find_allocators(struct draft *draft);

/* Gives the functions their role. Returns whether the module will be patched for them. */
bool sweep_for_allocators(struct draft *draft);

void draft_allocator_returns(struct draft *draft);
void report_unhooked_allocators(struct draft *draft);
