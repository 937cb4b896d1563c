#include "record/task_index.h"

#include "record/recorder.h"

static uint64_t key_of(uint32_t group, int32_t id)
{
	return (uint64_t)group << 32 | (uint32_t)id;
}

/* A dead thread that has not been swept may have had the same ids. The newer task wins. */
static void add_key(struct map *map, uint64_t key, struct task *task)
{
	const struct task *known = (const struct task *)map_get(map, key);

	if (!known || known->consumer.record.id < task->consumer.record.id)
		task->recorder->diagnostics.is_out_of_memory |= !map_set(map, key, (uintptr_t)task);
}

void index_new_task(struct task *task)
{
	struct task_index *index = &task->recorder->tasks.index;
	const struct ring_owner *owner = &task->owner;

	if (!index->is_built)
		return;
	add_key(&index->by_thread, key_of(owner->process, owner->tid), task);
	add_key(&index->by_process, key_of(owner->process, owner->pid), task);
	if (owner->foreign_ids)
		return;
	add_key(&index->by_kernel_ids, key_of((uint32_t)owner->pid, owner->tid), task);
	add_key(&index->by_kernel_ids, key_of((uint32_t)owner->pid, 0), task);
}

void task_index_clear(struct task_index *index)
{
	map_free(&index->by_kernel_ids);
	map_free(&index->by_thread);
	map_free(&index->by_process);
	*index = (struct task_index){ 0 };
}

static const struct task_index *built_index(struct recorder *recorder)
{
	struct task_index *index = &recorder->tasks.index;

	if (!index->is_built) {
		index->is_built = true;
		FOR_EACH(task, &recorder->tasks.all)
			index_new_task(*task);
	}
	return index;
}

struct task *task_with_ids(struct recorder *recorder, int32_t pid, int32_t tid)
{
	return (struct task *)map_get(&built_index(recorder)->by_kernel_ids,
	                              key_of((uint32_t)pid, tid));
}

struct task *task_of_same_thread(struct recorder *recorder, const struct ring_owner *owner)
{
	return (struct task *)map_get(&built_index(recorder)->by_thread,
	                              key_of(owner->process, owner->tid));
}

struct task *task_of_same_process(struct recorder *recorder, const struct ring_owner *owner)
{
	return (struct task *)map_get(&built_index(recorder)->by_process,
	                              key_of(owner->process, owner->pid));
}
