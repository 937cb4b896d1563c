#include "record/events/sample_place.h"

#include "record/recorder.h"

enum {
	VDSO_SIZE = 8 << 10 /* of its code, at most */
};

static bool is_between_programs(const struct recorder *recorder, pid_t pid)
{
	FOR_EACH(exec, &recorder->tasks.execs)
		if (exec->pid == pid)
			return true;
	return false;
}

struct task *sampled_task(struct recorder *recorder, const struct perf_record *sample)
{
	struct task *own = task_with_ids(recorder, sample->pid, sample->tid);
	struct task *task = own ? own : task_with_ids(recorder, sample->pid, 0);

	/* By the time that a sample is read, its process may run another program. */
	return task && !task->is_hooking && !task->has_execed &&
	                       sample->time >= task->consumer.image->record.time &&
	                       !is_between_programs(recorder, sample->pid)
	               ? task
	               : NULL;
}

struct code_place sampled_place(const struct task *task, uint64_t address)
{
	const struct consumer *consumer = &task->consumer;

	/* Without the cycle counter, nearly all calls of the vDSO's clock are the hooks'. */
	bool is_hooks_clock = !task->recorder->clock.uses_cycle_counter &&
	                      address - consumer->image->vdso < VDSO_SIZE;

	return is_hooks_clock || consumer->resident - address <= consumer->shared->runtime_size
	               ? (struct code_place){ .is_in_hooks = true }
	               : code_place_at(consumer->image, consumer->shared->planner, address);
}

bool is_jit_code(const struct task *task, uint64_t address, struct code_place place)
{
	return !place.module && !place.is_in_hooks &&
	       address - task->consumer.image->vdso >= VDSO_SIZE;
}
