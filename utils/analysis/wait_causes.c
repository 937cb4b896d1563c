#include "analysis/wait_causes.h"

enum {
	/* A timed and an untimed wait in one function are this near on the stack, shifted. */
	PLACE_SLACK = 256 >> WAIT_PLACE_SHIFT,
	CONDITION_SIZE = 8 /* glibc's waits use two neighbouring words in turn */
};

#define EVEN_VOTES (1ULL << 62)

const char *const cause_names[CAUSE_COUNT] = {
	"lock", "condition", "file", "socket", "pipe", "sleep", "child", "signal", "other",
};

static enum wait_cause cause_by_object(enum object_kind kind)
{
	static const enum wait_cause causes[OBJECT_KINDS] = {
		[OBJECT_UNKNOWN] = CAUSE_OTHER,
		[OBJECT_FUTEX] = CAUSE_CONDITION,
		[OBJECT_SHARED_FUTEX] = CAUSE_CONDITION,
		[OBJECT_FILE] = CAUSE_FILE,
		[OBJECT_PIPE] = CAUSE_PIPE,
		[OBJECT_NETWORK_SOCKET] = CAUSE_SOCKET,
		[OBJECT_LOCAL_SOCKET] = CAUSE_SOCKET,
		[OBJECT_EVENTFD] = CAUSE_PIPE,
		[OBJECT_TIMERFD] = CAUSE_SLEEP,
		[OBJECT_SIGNALS] = CAUSE_SIGNAL,
		[OBJECT_DEVICE] = CAUSE_FILE,
		[OBJECT_KERNEL_PLACE] = CAUSE_OTHER,
	};

	return causes[kind];
}

enum wait_cause cause_of(const struct wait_causes *causes, uint32_t task, const struct wait *wait)
{
	const struct wait_object *object = awaited_object(&causes->index, task, wait);

	switch (wait->operation) {
	case OPERATION_FUTEX_WAIT:
		if (is_gil(object))
			return CAUSE_LOCK;
		return joined_task(&causes->index, task, wait) != NO_TASK ? CAUSE_CHILD
		       : map_get(&causes->conditions, object->identity)   ? CAUSE_CONDITION
		                                                          : CAUSE_LOCK;
	case OPERATION_FUTEX_LOCK:
	case OPERATION_FILE_LOCK:
		return CAUSE_LOCK;
	case OPERATION_SLEEP:
		return CAUSE_SLEEP;
	case OPERATION_CHILD:
		return CAUSE_CHILD;
	case OPERATION_SIGNAL_WAIT:
		return CAUSE_SIGNAL;
	case OPERATION_OPEN:
	case OPERATION_SYNC:
		return object->kind == OBJECT_PIPE ? CAUSE_PIPE : CAUSE_FILE;
	case OPERATION_ACCEPT:
	case OPERATION_CONNECT:
		return CAUSE_SOCKET;
	case OPERATION_POLL:
		return wait->result || wait->flags ? cause_by_object(object->kind) : CAUSE_SLEEP;
	default:
		return cause_by_object(object->kind);
	}
}

/* The kinds of wait in which a thread may expect its next piece of work. */
static bool may_be_idling(const struct wait_causes *causes, uint32_t task, const struct wait *wait)
{
	const enum wait_cause cause = cause_of(causes, task, wait);

	if (wait->operation == OPERATION_READ)
		return object_of(&causes->index.table, wait)->kind != OBJECT_FILE;
	return wait->operation == OPERATION_POLL || wait->operation == OPERATION_ACCEPT ||
	       wait->operation == OPERATION_OTHER || cause == CAUSE_CONDITION ||
	       cause == CAUSE_SLEEP || cause == CAUSE_SIGNAL;
}

static uint64_t condition_key(const struct wait_causes *causes, uint32_t task,
                              const struct wait *wait)
{
	return mixed_hash(
		mixed_hash(0, (uint32_t)trace_task(causes->index.trace, task)->record.pid),
		object_of(&causes->index.table, wait)->number / CONDITION_SIZE);
}

static bool is_on_condition(const struct wait_causes *causes, uint32_t task,
                            const struct wait *wait)
{
	return wait->operation == OPERATION_FUTEX_WAIT &&
	       cause_of(causes, task, wait) == CAUSE_CONDITION;
}

/* Whether a waker seems to be of a thread's own pool, although it has never had to wait itself. */
static bool is_like(const struct wait_causes *causes, uint32_t waker, uint32_t task)
{
	const struct task_record *record = &trace_task(causes->index.trace, waker)->record;

	return record->tid != record->pid && !causes->homes.items[waker].of_any &&
	       equals(record->name, trace_task(causes->index.trace, task)->record.name);
}

/* A map has no value 0, so the votes count up and down from the middle. */
static bool find_turn_takers(struct wait_causes *causes)
{
	const struct wait_table *table = &causes->index.table;
	struct map waiters = { 0 };
	bool is_fine = true;

	for (uint32_t task = 0; task < table->by_task.count; task++)
		FOR_EACH(wait, &table->by_task.items[task])
			if (is_on_condition(causes, task, wait))
				is_fine &= map_set(
					&waiters,
					mixed_hash(condition_key(causes, task, wait), task), true);
	for (uint32_t task = 0; task < table->by_task.count; task++) {
		FOR_EACH(wait, &table->by_task.items[task]) {
			if (!is_on_condition(causes, task, wait))
				continue;

			const struct waker waker = find_waker(&causes->index, task, wait);
			const uint64_t key = condition_key(causes, task, wait),
				       votes = map_get(&causes->turn_takers, key);
			if (is_thread(&waker))
				is_fine &= map_set(
					&causes->turn_takers, key,
					(votes ? votes : EVEN_VOTES) +
						(map_get(&waiters, mixed_hash(key, waker.task)) ||
				                                 is_like(causes, waker.task, task)
				                         ? 1
				                         : -1));
		}
	}
	map_free(&waiters);
	return is_fine;
}

/* A wait that outlasts the recording at either end counts as if it had come again. */
static bool find_home(struct wait_causes *causes, uint32_t task)
{
	struct home *home = &causes->homes.items[task];
	struct map seen = { 0 };
	bool is_fine = true;

	FOR_EACH(wait, &causes->index.table.by_task.items[task]) {
		const bool is_poll = wait->operation == OPERATION_POLL;

		if (wait->place <= (is_poll ? home->of_polls : home->of_any) ||
		    !may_be_idling(causes, task, wait) ||
		    !(is_poll || has_slept_in(&causes->index, task, wait)))
			continue;
		if (map_get(&seen, wait->place) ||
		    (wait->flags & (WAIT_UNFINISHED | WAIT_BEGAN_EARLIER))) {
			home->of_any = MAX(home->of_any, wait->place);
			home->of_polls = is_poll ? wait->place : home->of_polls;
		}
		is_fine &= map_set(&seen, wait->place, true);
	}
	map_free(&seen);
	return is_fine;
}

int wait_causes_make(struct wait_causes *causes, struct trace *trace, uint64_t from, uint64_t to,
                     struct error *error)
{
	*causes = (struct wait_causes){ 0 };
	if (waker_index_make(&causes->index, trace, from, to, error) < 0)
		return -1;

	const struct wait_table *table = &causes->index.table;
	bool is_fine = ARRAY_EXTEND(&causes->homes, table->by_task.count);
	FOR_EACH(waits, &table->by_task)
		FOR_EACH(wait, waits)
			if (wait->operation == OPERATION_FUTEX_WAIT && !expects_a_lock(wait))
				is_fine &= map_set(&causes->conditions,
				                   object_of(table, wait)->identity, true);
	for (uint32_t task = 0; is_fine && task < table->by_task.count; task++)
		is_fine = find_home(causes, task);
	return is_fine && find_turn_takers(causes) ? 0 : fail_memory(error);
}

void wait_causes_free(struct wait_causes *causes)
{
	waker_index_free(&causes->index);
	map_free(&causes->conditions);
	map_free(&causes->turn_takers);
	free(causes->homes.items);
}

bool is_loops_poll(const struct wait_causes *causes, uint32_t task, const struct wait *wait)
{
	const uint32_t home = causes->homes.items[task].of_polls;

	return wait->operation == OPERATION_POLL && home && wait->place + PLACE_SLACK >= home;
}

/*
 * A first thread that waits for a traced one wants a result. So do threads that wake each other on
 * one condition: they take turns, whereas a pool gets its work from outside.
 */
bool is_idling(const struct wait_causes *causes, uint32_t task, const struct wait *wait)
{
	const struct task_record *record = &trace_task(causes->index.trace, task)->record;
	const uint32_t home = causes->homes.items[task].of_any;

	if (!home || wait->place + PLACE_SLACK < home || !may_be_idling(causes, task, wait))
		return false;
	if (wait->operation == OPERATION_POLL || wait->operation == OPERATION_ACCEPT ||
	    wait->operation == OPERATION_SIGNAL_WAIT)
		return true;
	if (wait->operation == OPERATION_SLEEP || wait->operation == OPERATION_OTHER)
		return record->tid != record->pid || wait->flags;

	const struct waker waker = find_waker(&causes->index, task, wait);
	if (!is_thread(&waker))
		return record->tid != record->pid || wait->operation == OPERATION_READ ||
		       wait->flags;
	if (record->tid == record->pid)
		return trace_task(causes->index.trace, waker.task)->record.pid ==
		       record->parent_tid;
	return wait->operation != OPERATION_FUTEX_WAIT ||
	       map_get(&causes->turn_takers, condition_key(causes, task, wait)) <= EVEN_VOTES;
}
