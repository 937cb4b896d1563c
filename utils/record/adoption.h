/* From the ring that a thread has claimed to its task, process and image. */
#pragma once

#include "record/tasks.h"

void adopt_new_rings(struct recorder *recorder);

/* For a thread that was running before the recording. NULL if there is no room. */
struct task *adopt_running_thread(struct recorder *recorder, const struct ring_owner *owner);

/* Begins the task's part of the trace, which must be open. */
void announce_task(struct task *task);
