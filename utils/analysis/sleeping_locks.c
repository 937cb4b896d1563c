/*
 * Only a release that wakes a sleeper is a system call. The time that a thread has waited up to
 * each such release, since the one before, is blamed on the path that made it.
 */
#include "analysis/sleeping_locks.h"

#include <errno.h>

#include "analysis/call_lookup.h"
#include "analysis/shown_waits.h"
#include "format/lock_functions.h"

/* One release, or one thread that has never let go. */
struct blame {
	struct lock_share share;
	uint32_t task;
	uint64_t time;
};

struct analysis {
	struct view *view;
	struct contention *found;
	const struct waker_index *index;
	struct map positions; /* of the locks, plus 1, by identity */
	struct map recorded; /* by process and address: the mutexes whose calls have told of them */
	ARRAY(struct blame) blames;
	struct map blame_positions;
};

static bool blame(struct analysis *analysis, uint32_t lock, uint32_t task, uint64_t time,
                  uint64_t length)
{
	const uint64_t key = mixed_hash(mixed_hash(mixed_hash(0, lock), task), time);
	const uint64_t position = map_get(&analysis->blame_positions, key);

	if (position)
		analysis->blames.items[position - 1].share.time += length;
	return position || !length ||
	       (ARRAY_PUSH(&analysis->blames,
	                   (struct blame){ { lock, LOCK_HOLDER, 0, length, 1 }, task, time }) &&
	        map_set(&analysis->blame_positions, key, analysis->blames.count));
}

static bool blame_holders(struct analysis *analysis, uint32_t lock, const struct shown_wait *shown)
{
	const struct waker waker = find_waker(analysis->index, shown->task, shown->wait);
	const struct release *releases;
	const size_t count =
		wake_ups_during(analysis->index, shown->wait,
	                        is_thread(&waker) ? waker.time : shown->wait->end, &releases);
	uint64_t from = shown->wait->start;
	bool is_fine = true;

	for (size_t i = 0; i < count; from = releases[i++].call->start)
		is_fine &= blame(analysis, lock, releases[i].task,
		                 middle_of(releases[i].call->start, releases[i].call->end),
		                 length_of_times(times_in_range(analysis->view, from,
		                                                releases[i].call->start)));
	if (!is_thread(&waker))
		return is_fine;
	return is_fine && blame(analysis, lock, waker.task,
	                        waker.call ? middle_of(waker.call->start, waker.call->end)
	                                   : middle_of(from, waker.time),
	                        length_of_times(times_in_range(analysis->view, from, waker.time)));
}

static uint64_t mutex_key(int32_t pid, uint64_t address)
{
	return mixed_hash(mixed_hash(0, (uint32_t)pid), address);
}

static bool is_told_by_calls(const struct analysis *analysis, const struct shown_wait *shown,
                             int32_t pid, uint64_t address)
{
	const struct path_step *steps = analysis->found->paths.steps.items;

	return *trace_info(view_trace(analysis->view), LOCKS_FACT) &&
	       (map_get(&analysis->recorded, mutex_key(pid, address)) ||
	        (shown->path &&
	         lock_function_named(view_name(analysis->view, steps[shown->path].function))));
}

static bool add_wait(struct analysis *analysis, const struct shown_wait *shown)
{
	struct contention *found = analysis->found;
	const struct wait_object *object = object_of(&analysis->index->table, shown->wait);
	const struct contended_mutex new_lock = {
		.name = object->name,
		.address = object->number,
		.pid = view_task(analysis->view, shown->task)->record.pid
	};
	const uint64_t time = length_of_times(shown->times);
	uint32_t position = (uint32_t)map_get(&analysis->positions, object->identity);

	if (is_told_by_calls(analysis, shown, new_lock.pid, new_lock.address))
		return true;
	if (!position && (!ARRAY_PUSH(&found->mutexes, new_lock) ||
	                  !map_set(&analysis->positions, object->identity,
	                           position = (uint32_t)found->mutexes.count)))
		return false;

	struct contended_mutex *lock = &found->mutexes.items[position - 1];
	lock->waited += time;
	lock->waits++;
	lock->longest = MAX(lock->longest, time);
	lock->failures +=
		shown->wait->result == -ETIMEDOUT || (shown->wait->flags & WAIT_UNFINISHED);
	return add_lock_share(found, (struct lock_share){ position - 1, LOCK_WAITER, shown->path,
	                                                  time, 1 }) &&
	       blame_holders(analysis, position - 1, shown);
}

/* Who holds a lock does not depend on the filters. */
static bool add_holders(struct analysis *analysis)
{
	AUTO_FREE struct view *all =
		view_variant(analysis->view, VIEW_ALL_CALLS | VIEW_FROM_START | VIEW_TO_END);
	struct contention *found = analysis->found;
	path_queries queries = { 0 };
	bool is_fine = all != NULL;

	FOR_EACH(holder, &analysis->blames)
		is_fine &= ARRAY_PUSH(&queries, (struct path_query){ holder->task, holder->time,
		                                                     &holder->share.path });
	FOR_EACH(link, &found->deadlocks)
		is_fine &= ARRAY_PUSH(&queries, (struct path_query){ link->task,
		                                                     middle_of(link->wait->start,
		                                                               link->wait->end),
		                                                     &link->path });
	is_fine = is_fine && find_paths(all, &queries, &found->paths);
	FOR_EACH(holder, &analysis->blames)
		is_fine = is_fine && add_lock_share(found, holder->share);
	free(queries.items);
	return is_fine;
}

int add_sleeping_locks(struct view *view, struct contention *contention, struct error *error)
{
	struct analysis analysis = { view, contention, .index = &contention->causes.index };
	shown_waits waits = { 0 };

	if (wait_causes_make(&contention->causes, view_trace(view), 0, UINT64_MAX, error) < 0)
		return -1;

	bool is_fine = list_shown_waits(view, &contention->causes, 1 << CAUSE_LOCK,
	                                &contention->paths, &waits);
	FOR_EACH(mutex, &contention->mutexes)
		is_fine &= map_set(&analysis.recorded, mutex_key(mutex->pid, mutex->address), true);
	FOR_EACH(shown, &waits)
		is_fine = is_fine && add_wait(&analysis, shown);
	is_fine = is_fine && find_deadlocks(analysis.index, &contention->deadlocks) &&
	          add_holders(&analysis);
	free(waits.items);
	free(analysis.blames.items);
	map_free(&analysis.positions);
	map_free(&analysis.recorded);
	map_free(&analysis.blame_positions);
	return is_fine ? 0 : fail_memory(error);
}
