/*
 * A program's seccomp filter was not written for the runtime's system calls, and may kill for them.
 * So the runtime keeps a copy of each filter, and leaves out the calls that would not pass.
 */
#pragma once

#include "system.h"

/*
 * For seccomp() or prctl(PR_SET_SECCOMP), before the kernel gets it. True if that may install a
 * filter, which counts from now on. sandbox_conclude() must then get the result.
 */
bool sandbox_expect(struct registers *regs);
void sandbox_conclude(long result);

/* Whether the program's system call in these registers would pass. */
bool sandbox_passes(struct registers *regs);

/* Whether the runtime of a new program, which knows nothing of the filters, would survive them. */
bool sandbox_spares_new_runtime(void);
