/* Why ptrace is refused, and the cure. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Always fails, with what keeps ptrace from the thread. */
int fail_ptrace(pid_t tid, struct error *error);
