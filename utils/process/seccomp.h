/* Checks whether a process's seccomp filters would kill it for a system call of the runtime. */
#pragma once

#include "process/target.h"

/* With `is_forced`, filters that cannot be read are taken to be harmless. */
int check_seccomp(const struct target *target, bool is_forced, struct error *error);
