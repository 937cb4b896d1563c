/* The hooks around the system calls in which threads wait: see protocol/wait.h. */
#pragma once

#include "plan/draft.h"

/* The bytes that look like a system call, in a module that may get these hooks. */
const place_list *draft_system_calls(struct draft *draft);

/* Finds the draft's `cancel_wrapper`, and sweeps the functions that make such calls. */
void sweep_for_waits(struct draft *draft);

void draft_waits(struct draft *draft);

/* For a system call that has a hook before it already. `end` is the place after it, or 0. */
void draft_end_of_wait(struct draft *draft, uint32_t end);
