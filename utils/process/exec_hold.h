/*
 * Follows a thread through its exec, and stops the new program as soon as it can be attached to:
 * when libc is ready, and before the executable's own code.
 */
#pragma once

#include "process/ptrace_stop.h"

/* Seizes and stops a thread that is about to call exec. Use it in a job of run_as_tracer(). */
bool seize_before_exec(pid_t tid);

/*
 * Returns false if the exec has failed, the program has ended, or `channel` has become readable.
 * The end of the job then lets the thread go.
 */
bool hold_after_exec(struct stopped_thread *thread, pid_t tid, int channel);
