#include "record/tasks.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/futex.h"
#include "base/units.h"
#include "consume/drain.h"
#include "consume/kernel_events.h"
#include "kernel/collect.h"
#include "protocol/gap.h"
#include "record/events/events.h"
#include "record/events/samples.h"
#include "record/events/waits.h"
#include "record/recorder.h"
#include "record/resting.h"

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

	recorder->tasks.by_ring.items[task->ring_index] = NULL;
	retire_edge_counts(task);
	/* After the end, a thread that still lives may write to its ring for a while. */
	if (recorder->phase != PHASE_RECORDING)
		return;
	clear_counters(task);
	arena_release_ring(&recorder->arena, task->ring_index, task->consumer.tail);
}

/* The gap holds the calls that the thread was in last. It may live on, so this uses a copy. */
static void drain_last_gap(struct task *task)
{
	uint64_t capacity = task->consumer.capacity;
	struct ring *ring = task->consumer.ring;
	struct ring *copy = mmap(NULL, RING_HEADER_SIZE + capacity, PROT_READ | PROT_WRITE,
	                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t tail = task->consumer.tail;

	if (copy == MAP_FAILED) {
		task->recorder->diagnostics.is_out_of_memory = true;
		return;
	}
	copy->gap = ring->gap;
	copy->head = (uint32_t)tail;
	ring_close_gap(copy, capacity - 1);
	task->consumer.ring = copy;
	drain_ring(&task->consumer, UINT64_MAX);
	task->consumer.ring = ring;
	task->consumer.tail = tail;
	munmap(copy, RING_HEADER_SIZE + capacity);
}

static bool may_have_gaps(const struct recorder *recorder)
{
	return recorder->arena.settings.never_waits || is_attached(recorder) ||
	       recorder->was_suspended;
}

void finish_task(struct recorder *recorder, size_t position)
{
	struct task *task = recorder->tasks.all.items[position];

	drain_ring(&task->consumer, UINT64_MAX);
	kernel_collect(&recorder->kernel);
	take_renames(recorder);
	recorder->tasks.all.items[position] =
		recorder->tasks.all.items[--recorder->tasks.all.count];
	rest_task(task);
	task_index_clear(&recorder->tasks.index);
	if (task->consumer.nest.space) {
		if (may_have_gaps(recorder) && task->consumer.ring->gap.event_count)
			drain_last_gap(task);
		events_end_task(task);
		store_counts(task, clock_now(&recorder->clock));
		consumer_end(&task->consumer, task->process->end_time);
		task->process->last_seen = MAX(task->process->last_seen, task->consumer.record.end);
		recorder->result->thread_count += task->consumer.record.chunk_count > 0;
	}
	if (--task->process->task_count == 0)
		free(task->process);
	if (recorder->repatch_state.budget.sampled == task)
		recorder->repatch_state.budget.sampled = NULL;
	release_ring(task);
	free(task->counts.readings.items);
	free(task);
}

/* Calls that are open last until the process ends. */
static uint64_t expected_end(const struct task *task)
{
	const struct nest *nest = &task->consumer.nest;

	return nest->space && !nest->is_exiting && stack_depth(nest->stack) ? UINT64_MAX
	                                                                    : nest->time;
}

static int by_latest_end(const void *left, const void *right)
{
	const struct task *a = *(struct task *const *)left, *b = *(struct task *const *)right;

	return expected_end(a) != expected_end(b)
	               ? COMPARE(expected_end(b), expected_end(a))
	               : COMPARE(a->consumer.record.id, b->consumer.record.id);
}

/* In the order of their ends, since a bounded store drops first what it was given first. */
static void finish_dead_tasks(struct recorder *recorder)
{
	collect_samples(recorder, clock_now(&recorder->clock));
	ARRAY_SORT(&recorder->tasks.all, by_latest_end);
	for (size_t i = recorder->tasks.all.count; i-- > 0;)
		if (recorder->tasks.all.items[i]->is_dead)
			finish_task(recorder, i);
}

void finish_tasks_without_open_calls(struct recorder *recorder)
{
	FOR_EACH(task, &recorder->tasks.all)
		(*task)->is_dead = expected_end(*task) != UINT64_MAX;
	finish_dead_tasks(recorder);
}

void finish_all_tasks(struct recorder *recorder)
{
	FOR_EACH(task, &recorder->tasks.all) {
		drain_ring(&(*task)->consumer, UINT64_MAX);
		(*task)->is_dead = true;
	}
	finish_dead_tasks(recorder);
	drop_fork_snapshots(&recorder->consumers.forks);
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
	struct task_writer *writer = &task->consumer.nest.record_filter.writer;
	size_t share = BUFFERED_OPS / task->recorder->tasks.all.count;

	stir_task(task);
	tend_name(task, now);
	if (!task->consumer.nest.space)
		return;
	writer->op_limit = MIN(MAX(share, MIN_CHUNK_OPS), CHUNK_OPS);
	look_for_holder(task, now);
	if (task->consumer.waits.writer.first_time + MAX_UNWRITTEN <= now)
		store_waits(&task->consumer, 0);
	if (task->consumer.heap.first_time + MAX_UNWRITTEN <= now)
		flush_heap(&task->consumer.heap, writer->trace, &task->consumer.record);
	/* So that a killed recorder loses little, and a trace can be read while it grows. */
	if (writer->chunk != task->chunk_at_sweep) {
		task->chunk_at_sweep = writer->chunk;
		task->flush_time = now + MAX_UNWRITTEN;
		flush_off_cpu(&task->consumer);
	} else if (now >= task->flush_time) {
		task_writer_flush(writer);
		flush_off_cpu(&task->consumer);
	}
}

/* Else a bounded store would drop a dead thread's last calls for older ones of another. */
static void drain_backlog(struct recorder *recorder)
{
	FOR_EACH(task, &recorder->tasks.all)
		if (!(*task)->process->stacks.has_fibers)
			drain_ring(&(*task)->consumer, UINT64_MAX);
}

void sweep_tasks(struct recorder *recorder)
{
	uint32_t *wanted = &recorder->arena.header->wants_sweep;
	bool is_wanted = __atomic_load_n(wanted, __ATOMIC_ACQUIRE);
	uint64_t now = clock_now(&recorder->clock);
	bool has_dead = false;

	if (!is_wanted && now < recorder->tasks.next_sweep &&
	    recorder->tasks.all.count < 2 * recorder->tasks.count_at_sweep + CLAIMS_BETWEEN_SWEEPS)
		return;
	FOR_EACH(task, &recorder->tasks.all) {
		/* The pool takes a dead thread's backlog first, unless its ring is needed now. */
		has_dead |= (*task)->is_dead = (is_wanted || !is_left_to_round(*task)) &&
		                               !(*task)->consumer.image->is_joining &&
		                               is_dead(*task);
		if (!(*task)->is_dead)
			tend_living_task(*task, now);
	}
	if (has_dead && recorder->trace->store->bound)
		drain_backlog(recorder);
	if (has_dead)
		finish_dead_tasks(recorder);
	recorder->tasks.count_at_sweep = recorder->tasks.all.count;
	recorder->tasks.next_sweep =
		now + MAX(SWEEP_INTERVAL, recorder->tasks.all.count * SWEEP_INTERVAL_PER_TASK);
	if (is_wanted)
		release_waiters(wanted);
}

void forget_exec(struct task_table *tasks, pid_t pid)
{
	for (size_t i = tasks->execs.count; i-- > 0;)
		if (tasks->execs.items[i].pid == pid)
			tasks->execs.items[i] = tasks->execs.items[--tasks->execs.count];
}

void task_table_free(struct task_table *tasks)
{
	FOR_EACH(image, &tasks->images)
		image_free(*image);
	free(tasks->all.items);
	free(tasks->stirring.items);
	free(tasks->by_ring.items);
	task_index_clear(&tasks->index);
	free(tasks->images.items);
	free(tasks->execs.items);
	map_free(&tasks->images_by_token);
}
