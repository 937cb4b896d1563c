#include "record/events/samples.h"

#include "plan/code_place.h"
#include "record/recorder.h"

struct collection {
	struct recorder *recorder;
	struct map tasks; /* by thread_key(), once there is a sample */
};

/* A tid of 0 stands for any thread of the process. */
static uint64_t thread_key(pid_t pid, pid_t tid)
{
	return (uint64_t)pid << 32 | (uint32_t)tid;
}

/* The kernel knows a thread of another PID namespace by another number. */
static void index_tasks(struct collection *collection)
{
	struct recorder *recorder = collection->recorder;

	FOR_EACH(entry, &recorder->tasks.all) {
		const struct ring_owner *owner = &(*entry)->owner;

		if (!owner->foreign_ids)
			recorder->diagnostics.is_out_of_memory |=
				!map_set(&collection->tasks, thread_key(owner->pid, owner->tid),
			                 (uintptr_t)*entry) ||
				!map_set(&collection->tasks, thread_key(owner->pid, 0),
			                 (uintptr_t)*entry);
	}
}

/* A thread that has met no hook has no task, but another thread's tells what its addresses mean. */
static const struct task *task_for(struct collection *collection, const struct perf_record *sample)
{
	if (!collection->tasks.count)
		index_tasks(collection);

	uint64_t own = map_get(&collection->tasks, thread_key(sample->pid, sample->tid));
	return (const struct task *)(own ? own
	                                 : map_get(&collection->tasks, thread_key(sample->pid, 0)));
}

static bool is_between_programs(const struct recorder *recorder, pid_t pid)
{
	FOR_EACH(exec, &recorder->tasks.execs)
		if (exec->pid == pid)
			return true;
	return false;
}

static struct code_place place_of(const struct task *task, uint64_t address)
{
	const struct consumer *consumer = &task->consumer;

	return consumer->resident - address <= consumer->shared->runtime_size
	               ? (struct code_place){ .is_in_hooks = true }
	               : code_place_at(consumer->image, consumer->shared->planner, address);
}

static void add_time(uint64_t *sum, uint64_t time)
{
	__atomic_store_n(sum, *sum + time, __ATOMIC_RELAXED);
}

static void take_record(void *context, const struct perf_record *sample)
{
	struct collection *collection = context;
	struct recorder *recorder = collection->recorder;
	struct sample_totals *totals = &recorder->consumers.samples;
	uint64_t period = sample_period(sample);
	const struct task *task = period ? task_for(collection, sample) : NULL;

	if (!task || task->has_execed || is_between_programs(recorder, sample->pid))
		return;

	struct code_place place = place_of(task, sample->address);
	add_time(&totals->all, period);
	if (place.is_in_hooks)
		add_time(&totals->in_hooks, period);
	else if (place.function)
		add_time(&recorder->planner.functions.items[place.function].sampled_time, period);
}

void collect_samples(struct recorder *recorder, uint64_t now)
{
	struct collection collection = { .recorder = recorder };

	perf_collect(&recorder->kernel.sampler.perf, now, take_record, &collection);
	map_free(&collection.tasks);
}
