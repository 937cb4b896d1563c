/* Following a program across exec. */
#pragma once

#include "system.h"

/* Returns false to have the system call run as it is. Otherwise it has failed, with `*result`. */
bool exec_with_runtime(struct registers *regs, long *result);

/* Takes our two entries out of the environment. Returns the arena's, or NULL if they are not there.
 */
char *hide_our_environment(char **environment);
