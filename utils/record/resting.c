#include "record/resting.h"

#include "record/recorder.h"

enum {
	FEW_TASKS = 32, /* looking at these costs less than a turn's system calls */
	QUIET_TURNS = 8,
	LAST_TURN = 1,
};

void stir_task(struct task *task)
{
	struct task_table *tasks = &task->recorder->tasks;

	if (task->stirring_position)
		return;
	tasks->stirring.items[tasks->stirring.count++] = task;
	task->stirring_position = (uint32_t)tasks->stirring.count;
	task->turns_to_rest = LAST_TURN;
}

void note_activity(struct task *task)
{
	stir_task(task);
	task->turns_to_rest = QUIET_TURNS;
}

void rest_task(struct task *task)
{
	struct task_table *tasks = &task->recorder->tasks;

	if (!task->stirring_position)
		return;

	struct task *last = tasks->stirring.items[--tasks->stirring.count];
	tasks->stirring.items[task->stirring_position - 1] = last;
	last->stirring_position = task->stirring_position;
	task->stirring_position = 0;
}

/* The ring is marked one turn early, so that turn sees what the thread did just before the mark. */
void let_quiet_tasks_rest(struct recorder *recorder)
{
	struct task_table *tasks = &recorder->tasks;
	uint8_t *states = recorder->arena.header->ring_states;

	/* The budget measures every thread's pace in each turn, and a script needs all calls in
	 * order. */
	if (tasks->all.count <= FEW_TASKS || recorder->settings->budget ||
	    recorder->settings->store.tap)
		return;
	for (size_t i = tasks->stirring.count; i-- > 0;) {
		struct task *task = tasks->stirring.items[i];

		if (!task->turns_to_rest)
			rest_task(task);
		else if (task->turns_to_rest-- == LAST_TURN)
			__sync_bool_compare_and_swap(&states[task->ring_index], RING_ADOPTED,
			                             RING_RESTING);
	}
}
