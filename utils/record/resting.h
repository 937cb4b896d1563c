/*
 * Among many tasks, a quiet one rests: the turns of the main loop pass it over, so that a turn
 * costs only as much as there are busy threads. A thread that needs the recorder makes its ring
 * ready again, and each sweep looks at all tasks.
 */
#pragma once

#include "record/tasks.h"

/* The next turn looks at the task. Room for all tasks must be reserved in `stirring`. */
void stir_task(struct task *task);

/* The same, and the task is not quiet. */
void note_activity(struct task *task);

/* Call this in each turn, before it looks at the rings. */
void let_quiet_tasks_rest(struct recorder *recorder);
void rest_task(struct task *task);
