/* The hooks in an allocator: see protocol/heap.h. */
#pragma once

#include "protocol/hook_state.h"
#include "system.h"

void hook_allocator_entry(struct registers *regs, const struct site *site);
void hook_allocator_return(struct registers *regs, const struct site *site);
