/* Puts the runtime into a static program, which has no dynamic loader, just after its exec. */
#pragma once

#include "base/common.h"
#include "base/error.h"

/* Makes the thread's next exec stop. Returns -1 with errno set. */
int seize_for_exec(pid_t tid);
void release_seized(pid_t tid);

/*
 * Passes signals on until the seized child execs or ends. That stop is left for the caller's wait.
 */
void run_to_exec(pid_t pid);

/* Handles a stop that waitpid() reported for a seized thread. At its exec, injects and detaches. */
int handle_seized_stop(pid_t pid, int wait_status, const char *runtime_path,
                       const char *arena_variable, struct error *error);
