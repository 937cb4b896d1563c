/* Where a longjmp leads. glibc scrambles that with a secret, whose place and use have changed. */
#pragma once

#include "system.h"

typedef int (*jump_setter)(uint64_t *buffer, int saves_mask);

/* The stack pointer in the buffer, or 0 if it cannot be told. `set_jump` is libc's __sigsetjmp. */
uintptr_t jump_buffer_sp(const uint64_t *buffer, jump_setter set_jump);
