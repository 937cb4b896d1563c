/* The hooks around the system calls in which threads wait: see protocol/wait.h. */
#pragma once

#include "system.h"

/* At a wrapper, the number and the arguments are those of a function's call, from the second on. */
void hook_before_wait(struct registers *regs, bool is_at_wrapper);
void hook_after_wait(struct registers *regs);
