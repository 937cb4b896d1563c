#include "record/draining.h"

#include <stdatomic.h>
#include <sys/resource.h>

#include "base/parallel.h"
#include "consume/drain.h"
#include "record/recorder.h"
#include "record/resting.h"

#define MAX_ROUND (10 * MILLISECOND)
#define STAYS_BUSY (50 * MILLISECOND) /* longer than a busy thread waits for a CPU */
#define SHRINK_INTERVAL (50 * MILLISECOND)

enum {
	WORTH_A_WORKER = 32 << 10, /* bytes in one ring */
	WORTH_ANOTHER_PASS = 256 << 10,
	ROOM_FOR_PSEUDO_FUNCTIONS = 1 << 17, /* more than all marks and system calls */
	ADDRESS_SPACE_PER_WORKER = 512 << 20,
};

/* The budget looks at a sampled thread's events while they are in the ring. */
static bool can_share(const struct task *task)
{
	return task->consumer.nest.space && !task->process->stacks.has_fibers &&
	       task->recorder->repatch_state.budget.sampled != task;
}

/* Any thread may ask this, so it takes the tail that is published in the ring. */
static uint64_t backlog_of(const struct task *task)
{
	uint32_t tail = __atomic_load_n(&task->consumer.ring->tail, __ATOMIC_ACQUIRE);

	return __atomic_load_n(&task->consumer.ring->head, __ATOMIC_RELAXED) - tail;
}

static bool has_request(const struct task *task)
{
	return __atomic_load_n(&task->consumer.ring->mailbox.request, __ATOMIC_ACQUIRE);
}

bool is_left_to_round(const struct task *task)
{
	return task->recorder->draining.wants_round && can_share(task) &&
	       !task->consumer.is_at_serial_event && backlog_of(task) && !has_request(task);
}

/* Each thread gets a stack and a heap, and these must stay a small part of ulimit -v. */
static unsigned affordable_workers(void)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
	unsigned cpus = usable_cpus();

	getrlimit(RLIMIT_AS, &limit);
	return (unsigned)MIN(cpus, 1 + limit.rlim_cur / ADDRESS_SPACE_PER_WORKER);
}

static void resize_pool(struct draining *draining, unsigned busy_count, bool is_behind,
                        uint64_t now)
{
	if (is_behind && busy_count > 1) {
		if (!draining->max_size)
			draining->max_size = affordable_workers();
		draining->size = MIN(2 * draining->size, MIN(busy_count, draining->max_size));
		draining->shrink_time = now + SHRINK_INTERVAL;
	} else if (draining->size > 1 && now >= draining->shrink_time) {
		draining->size--;
		draining->shrink_time = now + SHRINK_INTERVAL;
	}
}

void measure_load(struct recorder *recorder, uint64_t now)
{
	struct draining *draining = &recorder->draining;
	bool is_busy = false, is_behind = false;
	unsigned busy_count = 0;

	FOR_EACH(entry, &recorder->tasks.stirring) {
		struct task *task = *entry;
		uint64_t head = ring_head(&task->consumer), backlog = head - task->consumer.tail;

		if (can_share(task) && MAX(head - task->load.head, backlog) >= WORTH_A_WORKER) {
			task->load.busy_until = now + STAYS_BUSY;
			is_busy = true;
			is_behind |= backlog >= task->consumer.capacity / 2;
		}
		if (backlog || head != task->load.head || now < task->load.busy_until)
			note_activity(task);
		task->load.head = head;
		busy_count += can_share(task) && now < task->load.busy_until;
	}
	if (!recorder->settings->worker_count)
		resize_pool(draining, busy_count, is_behind, now);
	/* One ring cannot be shared, and a second worker would only take the program's CPU. */
	draining->wants_round = draining->size > 1 && is_busy && busy_count > 1;
}

/* Returns how many bytes it took. */
static uint64_t claim_and_drain(struct task *task)
{
	enum ring_claim expected = CLAIM_FREE;

	if (task->load.claim != CLAIM_FREE ||
	    !atomic_compare_exchange_strong(&task->load.claim, &expected, CLAIM_TAKEN))
		return 0;

	uint64_t tail = task->consumer.tail;
	drain_ring_in_parallel(&task->consumer);

	uint64_t taken = task->consumer.tail - tail;
	task->load.claim = task->consumer.is_at_serial_event ? CLAIM_SERIAL : CLAIM_FREE;
	return taken;
}

/* Each worker starts at another task. Only the main thread takes a few events at a time. */
static enum pace make_pass(void *context, unsigned worker)
{
	struct recorder *recorder = context;
	const struct draining *draining = &recorder->draining;
	size_t count = recorder->tasks.stirring.count, first = worker * count / draining->size;
	uint64_t taken = 0;

	for (size_t i = 0; i < count && draining->pool.is_open; i++) {
		struct task *task = recorder->tasks.stirring.items[(first + i) % count];

		if (backlog_of(task) >= (worker ? WORTH_A_WORKER : 1))
			taken += claim_and_drain(task);
		if (!worker)
			arena_show_life(&recorder->arena);
	}
	return taken >= WORTH_ANOTHER_PASS ? PACE_GO_ON : taken ? PACE_DOZE : PACE_LEAVE;
}

void draining_init(struct recorder *recorder)
{
	recorder->draining = (struct draining){
		.pool = { .pass = make_pass, .context = recorder, .doze_time = DOZE_TIME },
		.size = MAX((unsigned)recorder->settings->worker_count, 1),
	};
	worker_pool_init(&recorder->draining.pool);
}

static bool has_serial_work(const struct recorder *recorder)
{
	const struct arena *header = recorder->arena.header;

	FOR_EACH(task, &recorder->tasks.stirring)
		if (has_request(*task) ||
		    ((*task)->load.claim == CLAIM_SERIAL && backlog_of(*task)))
			return true;
	return recorder->consumers.news.wants_snapshot ||
	       __atomic_load_n(&header->claims, __ATOMIC_RELAXED) != recorder->tasks.claims_seen ||
	       __atomic_load_n(&header->wants_sweep, __ATOMIC_RELAXED) ||
	       __atomic_load_n(&header->finish_ticks, __ATOMIC_RELAXED) ||
	       __atomic_load_n(&header->is_off, __ATOMIC_RELAXED) == TRACING_WANTED;
}

static bool has_backlog(const struct recorder *recorder)
{
	FOR_EACH(task, &recorder->tasks.stirring)
		if (backlog_of(*task))
			return true;
	return false;
}

void drain_in_round(struct recorder *recorder, uint64_t longest)
{
	struct draining *draining = &recorder->draining;
	uint64_t end = monotonic_time() + MIN(longest, MAX_ROUND);
	/* Without room for new pseudo functions, the main thread does the round alone. */
	bool is_pinned =
		function_table_pin(&recorder->planner.functions, ROOM_FOR_PSEUDO_FUNCTIONS);

	FOR_EACH(task, &recorder->tasks.stirring)
		(*task)->load.claim = can_share(*task) ? CLAIM_FREE : CLAIM_SERIAL;
	recorder->trace->has_many_threads = true;
	worker_pool_begin_round(&draining->pool, is_pinned ? draining->size : 1);
	do {
		if (make_pass(recorder, 0) != PACE_GO_ON)
			arena_doze(&recorder->arena);
		arena_stay_awake(&recorder->arena);
	} while (has_backlog(recorder) && !has_serial_work(recorder) && monotonic_time() < end);
	worker_pool_end_round(&draining->pool);
	function_table_unpin(&recorder->planner.functions);
}
