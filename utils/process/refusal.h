/* Why ptrace is refused, and the cure. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Always fails, with the reason why ptrace is refused for the thread. */
int fail_ptrace(pid_t tid, struct error *error);
