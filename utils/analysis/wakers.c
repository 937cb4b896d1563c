#include "analysis/wakers.h"

#include <errno.h>

#include "base/units.h"
#include "read/off_cpu.h"

/* Without context switches, a call that took less is not taken to have slept. */
#define SHORTEST_SLEEP (20 * MICROSECOND)

enum {
	LONG_RELEASES = 4,  /* so many that began before a wait are looked at */
	MOST_RELEASES = 256 /* within one wait */
};

/* What a system call gives to an object, and what a wait wants of it. */
enum gift {
	GIVES_WAKE_UP,
	GIVES_DATA,
	GIVES_ROOM,
	GIVES_CONNECTION,
	GIVES_LOCK,
	GIVES_CPU, /* to a thread, by the kernel's own record */
};

/* Stands for every local socket, for those whose other end is known only by its process. */
#define ANY_LOCAL_SOCKET 2

static uint64_t key_of(enum gift gift, uint64_t identity)
{
	return identity ? (identity * 8 + gift) * 0x9e3779b97f4a7c15 : 0;
}

static const struct task_record *record_of(const struct waker_index *index, uint32_t task)
{
	return &trace_task(index->trace, task)->record;
}

/* A listening socket may have any address, so only the port or the path must agree. */
static uint64_t connection_key(const struct wait_object *socket)
{
	const char *port =
		socket->kind == OBJECT_NETWORK_SOCKET ? strrchr(socket->name, ':') : NULL;
	uint64_t hash = 0;

	for (const char *text = port ? port : socket->name; *text; text++)
		hash = hash * 131 + (uint8_t)*text;
	return key_of(GIVES_CONNECTION, hash);
}

const struct wait_object *awaited_object(const struct waker_index *index, uint32_t task,
                                         const struct wait *wait)
{
	const wait_list *waits = &index->table.by_task.items[task];
	const bool reads_next =
		wait->operation == OPERATION_POLL && !wait->object && wait->result > 0 &&
		wait != &ARRAY_LAST(waits) &&
		(wait[1].operation == OPERATION_READ || wait[1].operation == OPERATION_ACCEPT);

	return object_of(&index->table, wait + reads_next);
}

static uint64_t signals_key(const struct waker_index *index, uint32_t task)
{
	return key_of(GIVES_WAKE_UP, signals_identity((uint32_t)record_of(index, task)->pid));
}

/* The keys of the releases that can end this wait. They are 0 if there are fewer. */
static void wanted_keys(const struct waker_index *index, uint32_t task, const struct wait *wait,
                        uint64_t keys[2])
{
	const struct wait_object *object = awaited_object(index, task, wait);
	const enum operation operation = wait->operation;
	const uint64_t peer = !object->peer && object->kind == OBJECT_LOCAL_SOCKET
	                              ? ANY_LOCAL_SOCKET
	                              : object->peer;
	const bool is_socket =
		object->kind == OBJECT_NETWORK_SOCKET || object->kind == OBJECT_LOCAL_SOCKET;

	keys[0] = keys[1] = 0;
	if (operation == OPERATION_SIGNAL_WAIT || wait->result == -EINTR ||
	    (wait->flags & WAIT_INTERRUPTED) ||
	    (object->kind == OBJECT_SIGNALS && operation != OPERATION_SIGNAL)) {
		keys[0] = signals_key(index, task);
	} else if (operation == OPERATION_FUTEX_WAIT || operation == OPERATION_FUTEX_LOCK) {
		keys[0] = wait->result && !is_gil(object) ? 0
		                                          : key_of(GIVES_WAKE_UP, object->identity);
	} else if (operation == OPERATION_FILE_LOCK) {
		keys[0] = key_of(GIVES_LOCK, object->identity);
	} else if (operation == OPERATION_WRITE || (operation == OPERATION_POLL && wait->value)) {
		keys[0] = object->kind == OBJECT_EVENTFD ? 0 : key_of(GIVES_ROOM, peer);
	} else if (operation == OPERATION_READ || operation == OPERATION_POLL) {
		keys[0] = key_of(GIVES_DATA, peer);
		keys[1] = operation == OPERATION_POLL && is_socket && !object->peer
		                  ? connection_key(object)
		                  : 0;
	} else if (operation == OPERATION_ACCEPT) {
		keys[0] = connection_key(object);
	}
}

bool has_slept_in(const struct waker_index *index, uint32_t task, const struct wait *wait)
{
	const enum operation operation = wait->operation;

	if (operation == OPERATION_FUTEX_WAKE || operation == OPERATION_SIGNAL ||
	    wait->result == -EAGAIN || wait->end == wait->start)
		return false;
	if ((wait->flags & (WAIT_UNFINISHED | WAIT_BEGAN_EARLIER)) ||
	    (operation == OPERATION_FUTEX_WAIT && !wait->result))
		return true;
	if (index->knows_switches && trace_task(index->trace, task)->off_cpu_periods.count)
		return off_cpu_between(index->trace, task, wait->start, wait->end).blocked;
	return wait->end - wait->start >= SHORTEST_SLEEP && operation != OPERATION_CLOSE &&
	       !(operation == OPERATION_WRITE &&
	         object_of(&index->table, wait)->kind == OBJECT_EVENTFD);
}

static bool offer(struct waker_index *index, const struct map *wanted, struct release release)
{
	return !map_get(wanted, release.key) || ARRAY_PUSH(&index->releases, release);
}

static bool offer_to_peer(struct waker_index *index, const struct map *wanted, enum gift gift,
                          uint32_t task, const struct wait *call)
{
	const struct wait_object *object = object_of(&index->table, call);

	return offer(index, wanted,
	             (struct release){ key_of(gift, object->identity), call, task }) &&
	       (object->kind != OBJECT_LOCAL_SOCKET ||
	        offer(index, wanted,
	              (struct release){ key_of(gift, ANY_LOCAL_SOCKET), call, task }));
}

static bool offer_call(struct waker_index *index, const struct map *wanted, uint32_t task,
                       const struct wait *call)
{
	const bool has_moved = call->result > 0 || call->flags;

	if (call->thread && !expects_a_lock(call) &&
	    !ARRAY_PUSH(&index->releases,
	                (struct release){ key_of(GIVES_CPU, (uint32_t)call->thread), call, task }))
		return false;
	switch (call->operation) {
	case OPERATION_FUTEX_WAKE:
	case OPERATION_SIGNAL:
		return call->result < 0 || offer_to_peer(index, wanted, GIVES_WAKE_UP, task, call);
	case OPERATION_WRITE:
		return !has_moved || offer_to_peer(index, wanted, GIVES_DATA, task, call);
	case OPERATION_READ:
		return !has_moved || offer_to_peer(index, wanted, GIVES_ROOM, task, call);
	case OPERATION_CLOSE:
		return offer_to_peer(index, wanted, GIVES_DATA, task, call) &&
		       offer_to_peer(index, wanted, GIVES_ROOM, task, call);
	case OPERATION_FILE_LOCK:
		return offer_to_peer(index, wanted, GIVES_LOCK, task, call);
	case OPERATION_CONNECT:
		return offer(index, wanted,
		             (struct release){ connection_key(object_of(&index->table, call)), call,
		                               task });
	default:
		return true;
	}
}

static int by_key_and_time(const void *left_release, const void *right_release)
{
	const struct release *left = left_release, *right = right_release;

	return left->key != right->key ? COMPARE(left->key, right->key)
	                               : COMPARE(left->call->start, right->call->start);
}

typedef ARRAY(struct release) release_list;

/* Only what some wait wants is kept: a server's peers are mostly not traced. */
static bool list_releases(struct waker_index *index, release_list *futex_waits)
{
	struct map wanted = { 0 };
	bool is_fine = true;

	for (uint32_t task = 0; task < index->table.by_task.count; task++) {
		FOR_EACH(wait, &index->table.by_task.items[task]) {
			uint64_t keys[2];

			wanted_keys(index, task, wait, keys);
			if (!(keys[0] | keys[1]) || !has_slept_in(index, task, wait))
				continue;
			for (size_t i = 0; i < COUNT_OF(keys); i++)
				is_fine &= !keys[i] || map_set(&wanted, keys[i], true);
			if (wait->operation <= OPERATION_FUTEX_LOCK && !wait->result &&
			    !(wait->flags & ~WAIT_BEGAN_EARLIER))
				is_fine &= ARRAY_PUSH(futex_waits,
				                      (struct release){ keys[0], wait, task });
		}
	}
	for (uint32_t task = 0; task < index->table.by_task.count; task++)
		FOR_EACH(call, &index->table.by_task.items[task])
			is_fine &= offer_call(index, &wanted, task, call);
	map_free(&wanted);
	ARRAY_SORT(&index->releases, by_key_and_time);
	ARRAY_SORT(futex_waits, by_key_and_time);
	return is_fine;
}

/* The next call that has woken a thread on the same futex begins then. */
static uint64_t next_wake_up(const struct waker_index *index, const struct release *wake)
{
	const struct release *end =
		MIN(wake + MOST_RELEASES, index->releases.items + index->releases.count);

	for (const struct release *next = wake + 1; next < end && next->key == wake->key; next++)
		if (next->call->result > 0)
			return next->call->start;
	return UINT64_MAX;
}

/*
 * A wake-up says how many threads it woke. Those must have slept then, and the kernel takes them in
 * the order of their coming. But one that is up before the next wake-up is this one's for sure.
 */
static bool hand_out(struct waker_index *index, const struct release *wake, release_list *sleepers)
{
	const uint64_t next = next_wake_up(index, wake);
	int64_t left = wake->call->result;
	bool is_fine = true;

	for (int takes_any = 0; takes_any < 2; takes_any++) {
		size_t kept = 0;

		FOR_EACH(sleeper, sleepers) {
			const struct wait *wait = sleeper->call;

			if (wait->end < wake->call->start)
				continue;
			/* The release of a lock with priority inheritance says no number. */
			if (!wake->call->result && wait->operation == OPERATION_FUTEX_LOCK &&
			    !kept && takes_any)
				left = 1;
			if (left <= 0 || sleeper->task == wake->task ||
			    (!takes_any && wait->end >= next)) {
				sleepers->items[kept++] = *sleeper;
				continue;
			}
			left--;
			is_fine &= map_set(&index->futex_wakers, (uintptr_t)wait,
			                   (uint64_t)(wake - index->releases.items) + 1);
			if (!wake->call->result)
				left = INT64_MIN;
		}
		sleepers->count = kept;
	}
	return is_fine;
}

static bool match_futexes(struct waker_index *index, const release_list *waits)
{
	release_list sleepers = { 0 };
	size_t next = 0;
	bool is_fine = true;

	FOR_EACH(wake, &index->releases) {
		if (wake->call->operation != OPERATION_FUTEX_WAKE)
			continue;
		if (sleepers.count && sleepers.items->key != wake->key)
			sleepers.count = 0;
		while (next < waits->count && waits->items[next].key < wake->key)
			next++;
		for (; next < waits->count && waits->items[next].key == wake->key &&
		       waits->items[next].call->start <= wake->call->end;
		     next++)
			is_fine &= ARRAY_PUSH(&sleepers, waits->items[next]);
		if (wake->call->result ||
		    (sleepers.count && sleepers.items->call->operation == OPERATION_FUTEX_LOCK))
			is_fine &= hand_out(index, wake, &sleepers);
	}
	free(sleepers.items);
	return is_fine;
}

static int by_end(const void *left, const void *right, void *index)
{
	return COMPARE(record_of(index, *(const uint32_t *)left)->end,
	               record_of(index, *(const uint32_t *)right)->end);
}

int waker_index_make(struct waker_index *index, struct trace *trace, uint64_t from, uint64_t to,
                     struct error *error)
{
	release_list futex_waits = { 0 };
	bool is_fine = true;

	*index = (struct waker_index){ trace, .knows_switches = off_cpu_load(trace, error) == 0 };
	if (read_waits(trace, from, to, &index->table, error) < 0)
		return -1;
	for (uint32_t task = 0; task < trace_tasks(trace)->count; task++)
		is_fine &=
			map_set(&index->tasks, (uint32_t)record_of(index, task)->tid, task + 1) &&
			(!record_of(index, task)->end || ARRAY_PUSH(&index->by_end, task));
	if (index->by_end.count)
		qsort_r(index->by_end.items, index->by_end.count, sizeof(uint32_t), by_end, index);
	is_fine =
		is_fine && list_releases(index, &futex_waits) && match_futexes(index, &futex_waits);
	free(futex_waits.items);
	return is_fine ? 0 : fail_memory(error);
}

void waker_index_free(struct waker_index *index)
{
	wait_table_free(&index->table);
	free(index->releases.items);
	free(index->by_end.items);
	map_free(&index->futex_wakers);
	map_free(&index->tasks);
}

uint32_t task_with_tid(const struct waker_index *index, int32_t tid, uint64_t time)
{
	uint32_t task = (uint32_t)map_get(&index->tasks, (uint32_t)tid) - 1;

	while (task != NO_TASK &&
	       (record_of(index, task)->tid != tid || record_of(index, task)->start > time))
		task--;
	return task;
}

/* The kernel clears a word that holds the thread's id. It does not take that futex as private. */
uint32_t joined_task(const struct waker_index *index, uint32_t task, const struct wait *wait)
{
	if (wait->operation != OPERATION_FUTEX_WAIT ||
	    object_of(&index->table, wait)->kind != OBJECT_SHARED_FUTEX)
		return NO_TASK;

	const uint32_t other = task_with_tid(index, (int32_t)wait->value, wait->end);
	return other != NO_TASK && other != task &&
	                       record_of(index, other)->pid == record_of(index, task)->pid
	               ? other
	               : NO_TASK;
}

static struct waker waker_by(const struct release *release, const struct wait *wait, bool is_guess)
{
	return (struct waker){ WAKER_CALL, is_guess, release->task,
		               MIN(MAX(release->call->start, wait->start), wait->end),
		               release->call };
}

static struct waker waker_by_exit(const struct waker_index *index, uint32_t task,
                                  const struct wait *wait, bool is_guess)
{
	if (task == NO_TASK)
		return (struct waker){ .kind = WAKER_UNKNOWN };

	const uint64_t end = record_of(index, task)->end;
	return (struct waker){ WAKER_EXIT, is_guess, task,
		               end && !(wait->flags & WAIT_UNFINISHED)
		                       ? MIN(MAX(end, wait->start), wait->end)
		                       : wait->end,
		               NULL };
}

/* An exit closes descriptors and gives up locks, in no system call of their own. */
static uint32_t last_process_to_end(const struct waker_index *index, uint32_t task,
                                    const struct wait *wait)
{
	for (size_t at = PARTITION_POINT(other, &index->by_end,
	                                 record_of(index, *other)->end <= wait->end + MILLISECOND);
	     at--;) {
		const struct task_record *other = record_of(index, index->by_end.items[at]);

		if (other->end < MAX(wait->start, wait->end - MIN(wait->end, 10 * MILLISECOND)))
			break;
		if (other->pid == other->tid && other->pid != record_of(index, task)->pid)
			return index->by_end.items[at];
	}
	return NO_TASK;
}

/* Each end of a local socket knows the process at the other, or the one that made them. */
static bool may_be_peers(const struct waker_index *index, uint32_t task,
                         const struct wait_object *own, const struct release *release,
                         bool *is_sure)
{
	const struct wait_object *other = object_of(&index->table, release->call);
	const bool knows_us = other->number == (uint32_t)record_of(index, task)->pid;
	const bool is_known = own->number == (uint32_t)record_of(index, release->task)->pid;

	*is_sure = knows_us && is_known && own->number != other->number;
	return other->identity != own->identity && (knows_us || is_known);
}

static size_t releases_until(const struct waker_index *index, uint64_t key, uint64_t time)
{
	return PARTITION_POINT(release, &index->releases,
	                       release->key != key ? release->key < key
	                                           : release->call->start <= time);
}

/*
 * The first data that comes ends a read. Whatever else a wait wants, the last gift has sufficed.
 * It is a guess if several threads have given.
 */
static struct waker waker_with_key(const struct waker_index *index, uint32_t task,
                                   const struct wait *wait, uint64_t key)
{
	const struct release *releases = index->releases.items, *chosen = NULL;
	const struct wait_object *object = awaited_object(index, task, wait);
	const bool is_any = key == key_of(GIVES_DATA, ANY_LOCAL_SOCKET) ||
	                    key == key_of(GIVES_ROOM, ANY_LOCAL_SOCKET);
	const size_t end = releases_until(index, key, wait->end);
	bool is_guess = object != object_of(&index->table, wait) && wait->result > 1;

	for (size_t at = end, earlier = 0; at-- > 0 && end - at < MOST_RELEASES &&
	                                   releases[at].key == key && earlier < LONG_RELEASES;) {
		const struct release *release = &releases[at];
		const bool is_closing = release->call->operation == OPERATION_CLOSE;
		bool is_sure = true;

		earlier += release->call->start < wait->start;
		if (release->task == task || release->call->end < wait->start ||
		    (is_closing && wait->operation != OPERATION_POLL && wait->result > 0) ||
		    (!is_closing && wait->operation == OPERATION_READ && !wait->result) ||
		    (wait->operation == OPERATION_WRITE && release->call->start < wait->start) ||
		    (is_any && !may_be_peers(index, task, object, release, &is_sure)))
			continue;
		is_guess |= !is_sure || (chosen && chosen->task != release->task && !is_closing);
		if (!chosen || (release->call->operation == OPERATION_WRITE &&
		                release->call->start >= wait->start))
			chosen = release;
	}
	return chosen ? waker_by(chosen, wait, is_guess) : (struct waker){ .kind = WAKER_UNKNOWN };
}

size_t wake_ups_during(const struct waker_index *index, const struct wait *wait, uint64_t until,
                       const struct release **first)
{
	const uint64_t key = key_of(GIVES_WAKE_UP, object_of(&index->table, wait)->identity);
	const size_t start = releases_until(index, key, wait->start),
		     end = releases_until(index, key, until);

	*first = start < end ? &index->releases.items[start] : NULL;
	return end - MIN(start, end);
}

static struct waker futex_waker(const struct waker_index *index, const struct wait *wait)
{
	const uint64_t position = map_get(&index->futex_wakers, (uintptr_t)wait);
	const struct release *wake = position ? &index->releases.items[position - 1] : NULL;

	if (!wake)
		return (struct waker){ .kind = WAKER_UNKNOWN };
	return waker_by(wake, wait, next_wake_up(index, wake) < wait->end);
}

/*
 * A thread asks for the GIL when its wait has timed out, and waits again. Whoever is the next to
 * wake a thread there has held it meanwhile.
 */
static struct waker gil_holder(const struct waker_index *index, uint32_t task,
                               const struct wait *wait, uint64_t key)
{
	const size_t first = releases_until(index, key, wait->start),
		     end = MIN(first + MOST_RELEASES, index->releases.count);

	for (size_t at = first; at < end && index->releases.items[at].key == key; at++) {
		const struct release *release = &index->releases.items[at];

		if (release->task != task)
			return waker_by(release, wait, release->call->start < wait->end);
	}
	return (struct waker){ .kind = WAKER_UNKNOWN };
}

static struct waker waker_of_unfinished(const struct waker_index *index, const struct wait *wait)
{
	const uint32_t holder =
		expects_a_lock(wait) ? task_with_tid(index, wait->thread, wait->end) : NO_TASK;

	return holder == NO_TASK ? (struct waker){ .kind = WAKER_NONE }
	                         : (struct waker){ WAKER_HOLDER, false, holder, wait->end, NULL };
}

struct waker find_waker(const struct waker_index *index, uint32_t task, const struct wait *wait)
{
	const uint32_t joined = joined_task(index, task, wait);
	const enum operation operation = wait->operation;
	uint64_t keys[2];

	if (joined != NO_TASK && wait->result >= 0)
		return waker_by_exit(index, joined, wait, false);
	if (wait->flags & WAIT_UNFINISHED)
		return waker_of_unfinished(index, wait);
	if (operation == OPERATION_CHILD && wait->result > 0)
		return waker_by_exit(index, task_with_tid(index, (int32_t)wait->result, wait->end),
		                     wait, false);

	struct waker waker = waker_with_key(
		index, task, wait, key_of(GIVES_CPU, (uint32_t)record_of(index, task)->tid));
	if (is_thread(&waker))
		return waker;
	wanted_keys(index, task, wait, keys);
	if (wait->result == -ETIMEDOUT && is_gil(object_of(&index->table, wait)))
		return gil_holder(index, task, wait, keys[0]);
	if (operation <= OPERATION_FUTEX_LOCK && keys[0] != signals_key(index, task))
		return keys[0] ? futex_waker(index, wait) : (struct waker){ .kind = WAKER_NONE };
	for (size_t i = 0; i < COUNT_OF(keys) && !is_thread(&waker); i++)
		waker = keys[i] ? waker_with_key(index, task, wait, keys[i]) : waker;
	if (is_thread(&waker))
		return waker;

	const enum object_kind kind = awaited_object(index, task, wait)->kind;
	if (operation == OPERATION_FILE_LOCK || keys[0] == signals_key(index, task) ||
	    (kind == OBJECT_PIPE && (operation == OPERATION_POLL || !wait->result)))
		return waker_by_exit(index, last_process_to_end(index, task, wait), wait, true);
	waker.kind =
		keys[0] || keys[1] || (operation == OPERATION_POLL && wait->result > 0 && !kind)
			? WAKER_UNKNOWN
			: WAKER_NONE;
	return waker;
}
