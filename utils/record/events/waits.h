/* What the recorder adds to the waits that the runtime reports: see protocol/wait.h. */
#pragma once

#include "process/inject_running.h"
#include "record/tasks.h"

/* For a thread that the recorder attaches to. */
void note_earlier_wait(struct task *task, const struct thread_state *state, uint64_t time);

/* If the thread has long waited for a lock of glibc, reads which thread holds that. */
void look_for_holder(struct task *task, uint64_t now);
