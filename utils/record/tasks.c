/* Looking after tasks, until the sweep that finds them dead. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/units.h"
#include "protocol/gap.h"
#include "record/recorder.h"

#define SWEEP_INTERVAL (20 * MILLISECOND)
#define SWEEP_INTERVAL_PER_TASK (100 * MICROSECOND)
#define MAX_UNWRITTEN (500 * MILLISECOND)

enum {
	CLAIMS_BETWEEN_SWEEPS = 32,
	BUFFERED_OPS = 1 << 22, /* over all tasks */
	MIN_CHUNK_OPS = 1 << 12,
};

void release_ring(struct task *task)
{
	struct recorder *recorder = task->recorder;

	recorder->by_ring.items[task->ring_index] = NULL;
	/* After the end, a thread that still lives may write to its ring for a while. */
	if (recorder->phase == PHASE_RECORDING)
		arena_release_ring(&recorder->arena, task->ring_index, task->tail);
}

/* The gap holds the calls that the thread was in last. It may live on, so this uses a copy. */
static void drain_last_gap(struct task *task)
{
	uint64_t capacity = ring_capacity(&task->recorder->arena.settings, task->ring_index);
	struct ring *ring = task->ring;
	struct ring *copy = mmap(NULL, RING_HEADER_SIZE + capacity, PROT_READ | PROT_WRITE,
	                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t tail = task->tail;

	if (copy == MAP_FAILED) {
		task->recorder->is_out_of_memory = true;
		return;
	}
	copy->gap = ring->gap;
	copy->head = tail;
	ring_close_gap(copy, capacity - 1);
	task->ring = copy;
	drain_task(task, UINT64_MAX);
	task->ring = ring;
	task->tail = tail;
	munmap(copy, RING_HEADER_SIZE + capacity);
}

static bool may_have_gaps(const struct recorder *recorder)
{
	return recorder->arena.settings.never_waits || recorder->target || recorder->was_suspended;
}

void finish_task(struct recorder *recorder, size_t position)
{
	struct task *task = recorder->tasks.items[position];

	drain_task(task, UINT64_MAX);
	recorder->tasks.items[position] = recorder->tasks.items[--recorder->tasks.count];
	if (task->nest.space) {
		if (may_have_gaps(recorder) && task->ring->gap.event_count)
			drain_last_gap(task);
		events_end_task(task);
		nest_end(&task->nest, task->process->end_time);
		task->record.end = task->nest.time;
		task->record.chunk_count = task->nest.record_filter.writer.header.sequence;
		write_task_end(recorder->trace, &task->record);
		recorder->result->thread_count += task->record.chunk_count > 0;
	}
	if (--task->process->task_count == 0)
		free(task->process);
	if (recorder->repatch_state.budget.sampled == task)
		recorder->repatch_state.budget.sampled = NULL;
	release_ring(task);
	free(task);
}

/* Calls that are open last until the process ends. */
static uint64_t expected_end(const struct task *task)
{
	const struct nest *nest = &task->nest;

	return nest->space && !nest->is_exiting && stack_depth(nest->stack) ? UINT64_MAX
	                                                                    : nest->time;
}

static int by_latest_end(const void *left, const void *right)
{
	const struct task *a = *(struct task *const *)left, *b = *(struct task *const *)right;

	return expected_end(a) != expected_end(b) ? COMPARE(expected_end(b), expected_end(a))
	                                          : COMPARE(a->record.id, b->record.id);
}

/* In the order of their ends, since a bounded store drops first what it was given first. */
static void finish_dead_tasks(struct recorder *recorder)
{
	ARRAY_SORT(&recorder->tasks, by_latest_end);
	for (size_t i = recorder->tasks.count; i-- > 0;)
		if (recorder->tasks.items[i]->is_dead)
			finish_task(recorder, i);
}

void finish_tasks_without_open_calls(struct recorder *recorder)
{
	FOR_EACH(task, &recorder->tasks)
		(*task)->is_dead = expected_end(*task) != UINT64_MAX;
	finish_dead_tasks(recorder);
}

void finish_all_tasks(struct recorder *recorder)
{
	FOR_EACH(task, &recorder->tasks) {
		drain_task(*task, UINT64_MAX);
		(*task)->is_dead = true;
	}
	finish_dead_tasks(recorder);
	while (recorder->forks.count)
		drop_fork_snapshot(recorder, recorder->forks.items[0].token);
}

void refresh_name(struct task *task)
{
	AUTO_BUFFER struct buffer name = { 0 };
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/comm", task->owner.pid, task->owner.tid);
	if (!task->owner.foreign_ids && !task->has_execed &&
	    buffer_read_file(&name, path, sizeof(task->owner.name)) == 0 && name.size)
		snprintf(task->owner.name, sizeof(task->owner.name), "%.*s", (int)name.size - 1,
		         buffer_text(&name));
}

static bool is_dead(const struct task *task)
{
	return task->owner.foreign_ids
	               ? task->owner.foreign_ids == IDS_OF_THE_DEAD
	               : syscall(SYS_tgkill, task->owner.pid, task->owner.tid, 0) < 0 &&
	                         errno != EPERM;
}

static void tend_living_task(struct task *task, uint64_t now)
{
	struct task_writer *writer = &task->nest.record_filter.writer;
	size_t share = BUFFERED_OPS / task->recorder->tasks.count;

	if (now >= task->next_name_check) {
		refresh_name(task);
		task->next_name_check = now + MIN(now - MIN(task->record.start, now), SECOND);
	}
	if (!task->nest.space)
		return;
	writer->op_limit = MIN(MAX(share, MIN_CHUNK_OPS), CHUNK_OPS);
	/* So that a killed recorder loses little, and a trace can be read while it grows. */
	if (writer->chunk != task->chunk_at_sweep) {
		task->chunk_at_sweep = writer->chunk;
		task->flush_time = now + MAX_UNWRITTEN;
		flush_off_cpu(task);
	} else if (now >= task->flush_time) {
		task_writer_flush(writer);
		flush_off_cpu(task);
	}
}

/* Else a bounded store would drop a dead thread's last calls for older ones of another. */
static void drain_backlog(struct recorder *recorder)
{
	FOR_EACH(task, &recorder->tasks)
		if (!(*task)->process->stacks.has_fibers)
			drain_task(*task, UINT64_MAX);
}

void sweep_tasks(struct recorder *recorder)
{
	uint32_t *wanted = &recorder->arena.header->wants_sweep;
	bool is_wanted = __atomic_load_n(wanted, __ATOMIC_ACQUIRE);
	uint64_t now = clock_now(&recorder->clock);
	bool has_dead = false;

	if (!is_wanted && now < recorder->next_sweep &&
	    recorder->tasks.count < 2 * recorder->tasks_at_sweep + CLAIMS_BETWEEN_SWEEPS)
		return;
	FOR_EACH(task, &recorder->tasks) {
		has_dead |= (*task)->is_dead = is_dead(*task);
		if (!(*task)->is_dead)
			tend_living_task(*task, now);
	}
	if (has_dead) {
		drain_backlog(recorder);
		finish_dead_tasks(recorder);
	}
	recorder->tasks_at_sweep = recorder->tasks.count;
	recorder->next_sweep =
		now + MAX(SWEEP_INTERVAL, recorder->tasks.count * SWEEP_INTERVAL_PER_TASK);
	if (is_wanted)
		release_waiters(wanted);
}
