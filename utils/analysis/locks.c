/*
 * A mutex is held from the exit of the call that took it to the entry of the call that releases it.
 * At each event on a mutex, its holder is charged the time since the previous event, multiplied by
 * the number of waiters.
 */
#include "analysis/locks.h"

#include <errno.h>

#include "analysis/sleeping_locks.h"
#include "base/units.h"
#include "read/off_cpu.h"

enum {
	FIRST_SWEEP = 1 << 17, /* idle mutexes are first forgotten when there are this many */
	MIN_SLEEP = 500,
	MAX_FREE_LOCK = 100 * MICROSECOND,
};

struct mutex {
	uint64_t process, address;
	const char *name;
	uint32_t result; /* its position among the contended, plus 1 */
	uint32_t waiters;

	uint32_t depth; /* 0 if it is free, and above 1 if it is recursive */
	uint32_t owner, path;
	/* About the present hold: the filters show it; it has made a thread wait. */
	bool is_shown, has_hindered;
	uint64_t taken_at;

	uint64_t changed_at;
	uint64_t busy; /* all the time that it has been held */
	uint64_t locks, held;
};

struct analysis {
	struct view *view;
	struct contention *found;
	ARRAY(struct mutex) mutexes;
	struct map positions;
	struct string_map names;
	struct buffer name;
	size_t next_sweep;
	bool has_forgotten, is_recounting;
	bool knows_sleeps, misses_holders;
	bool failed;
};

/* Returns NULL if the mutex is unknown. *key is then a free key for it. */
static struct mutex *find_mutex(struct analysis *analysis, uint64_t process, uint64_t address,
                                uint64_t *key)
{
	for (*key = address ^ process * 0xd6e8feb86659fd93;; ++*key) {
		uint64_t position = map_get(&analysis->positions, *key);
		struct mutex *mutex = position ? &analysis->mutexes.items[position - 1] : NULL;

		if (!mutex || (mutex->process == process && mutex->address == address))
			return mutex;
	}
}

/* Forgets the mutexes that are idle and were never contended. */
static void sweep(struct analysis *analysis)
{
	size_t count = analysis->mutexes.count, kept = 0;
	uint64_t key;

	map_free(&analysis->positions);
	FOR_EACH(mutex, &analysis->mutexes) {
		if (!mutex->result && !mutex->depth && !mutex->waiters)
			continue;
		find_mutex(analysis, mutex->process, mutex->address, &key);
		analysis->mutexes.items[kept++] = *mutex;
		analysis->failed |= !map_set(&analysis->positions, key, kept);
	}
	analysis->mutexes.count = kept;
	analysis->has_forgotten |= kept < count;
	analysis->next_sweep = MAX(2 * kept, FIRST_SWEEP);
}

/* One copy of each name is kept, however often its mutex is forgotten. */
static const char *name_of_mutex(struct analysis *analysis, const struct event *entry)
{
	struct value mutex;

	if (!decode_mutex(view_trace(analysis->view), entry, &mutex) || !bytes_left(&mutex.bytes))
		return NULL;
	analysis->name.size = 0;
	buffer_put(&analysis->name, mutex.bytes.next, bytes_left(&mutex.bytes));

	const char *name =
		(const char *)string_map_get(&analysis->names, buffer_text(&analysis->name));
	if (!name) {
		name = pool_string(&analysis->found->paths.pool, buffer_text(&analysis->name));
		analysis->failed |=
			!name || !string_map_set(&analysis->names, name, (uintptr_t)name);
	}
	return name;
}

static struct mutex *mutex_of(struct analysis *analysis, const struct lock_call *call,
                              const struct event *event)
{
	const struct task_record *task = &view_task(analysis->view, event->task)->record;
	uint64_t process = (uint64_t)task->image << 32 | (uint32_t)task->pid, key;

	if (analysis->mutexes.count >= analysis->next_sweep)
		sweep(analysis);

	struct mutex *mutex = find_mutex(analysis, process, call->address, &key);
	if (!mutex && !analysis->is_recounting) {
		analysis->failed |= !ARRAY_PUSH(&analysis->mutexes,
		                                (struct mutex){ .process = process,
		                                                .address = call->address }) ||
		                    !map_set(&analysis->positions, key, analysis->mutexes.count);
		mutex = analysis->failed ? NULL : &ARRAY_LAST(&analysis->mutexes);
	}
	if (mutex && !mutex->name && event->kind == EVENT_ENTRY)
		mutex->name = name_of_mutex(analysis, event);
	return mutex;
}

/* NULL when memory runs out. */
static struct contended_mutex *result_of(struct analysis *analysis, struct mutex *mutex)
{
	struct contention *found = analysis->found;

	if (!mutex->result && ARRAY_EXTEND(&found->mutexes, found->mutexes.count + 1))
		mutex->result = (uint32_t)found->mutexes.count;
	analysis->failed |= !mutex->result;
	return mutex->result ? &found->mutexes.items[mutex->result - 1] : NULL;
}

static void add_share(struct analysis *analysis, struct lock_share share)
{
	analysis->failed |= !add_lock_share(analysis->found, share);
}

static void blame_holder(struct analysis *analysis, struct mutex *mutex, uint64_t time)
{
	if (!time || !result_of(analysis, mutex))
		return;
	add_share(analysis, (struct lock_share){ mutex->result - 1, LOCK_HOLDER, mutex->path, time,
	                                         !mutex->has_hindered });
	mutex->has_hindered = true;
}

static void pass_time(struct analysis *analysis, struct mutex *mutex, uint64_t now)
{
	now = MAX(now, MAX(mutex->changed_at, view_settings(analysis->view)->from));

	uint64_t held = mutex->depth ? now - mutex->changed_at : 0;
	mutex->changed_at = now;
	mutex->busy += held;
	mutex->held += mutex->is_shown ? held : 0;
	blame_holder(analysis, mutex, held * mutex->waiters);
}

static bool is_owner(const struct mutex *mutex, const struct event *event)
{
	return mutex->depth && mutex->owner == event->task;
}

static void take_entry(struct analysis *analysis, struct mutex *mutex, struct lock_call *call,
                       const struct event *entry)
{
	if (is_owner(mutex, entry) &&
	    (call->action == LOCK_RELEASE || call->action == LOCK_SUSPEND)) {
		mutex->depth--;
	} else if (!is_owner(mutex, entry) && call->action == LOCK_TAKE && call->is_shown &&
	           !analysis->is_recounting) {
		mutex->waiters++;
		call->is_waiting = true;
	}
	call->held_before = mutex->busy;
}

/*
 * Whether a call waited although no holder was seen. A call that was only pre-empted has not
 * waited.
 */
static bool has_slept(const struct analysis *analysis, const struct event *exit)
{
	if (!analysis->knows_sleeps)
		return (analysis->misses_holders || (exit->flags & CALL_UNFINISHED)) &&
		       exit->total > MAX_FREE_LOCK;
	return exit->total > MIN_SLEEP &&
	       off_cpu_between(view_trace(analysis->view), exit->task, exit->start, exit->time)
	               .blocked;
}

static void note_outcome(struct analysis *analysis, struct mutex *mutex,
                         const struct lock_call *call, const struct event *exit, bool has_failed)
{
	bool has_waited = call->action == LOCK_TAKE &&
	                  ((call->is_waiting && mutex->busy > call->held_before) ||
	                   has_slept(analysis, exit));
	struct contended_mutex *result =
		has_waited || has_failed ? result_of(analysis, mutex) : NULL;

	if (!result)
		return;

	uint64_t in_range = exit->time - MAX(exit->start, view_settings(analysis->view)->from);
	uint64_t time = has_waited ? MIN(exit->total, in_range) : 0;
	result->waited += time;
	result->waits += has_waited;
	result->longest = MAX(result->longest, time);
	result->failures += has_failed;
	add_share(analysis,
	          (struct lock_share){ mutex->result - 1, LOCK_WAITER, call->path, time, 1 });
	if (is_owner(mutex, exit))
		blame_holder(analysis, mutex, time);
}

static void take_exit(struct analysis *analysis, struct mutex *mutex, const struct lock_call *call,
                      const struct event *exit)
{
	struct value values[MAX_ARGUMENTS];
	bool has_result = decode_values(view_trace(analysis->view), exit, values) > 0;
	uint64_t result = has_result ? values[0].number : 0;
	bool counts = call->is_shown && exit->time >= view_settings(analysis->view)->from;

	if (call->action == LOCK_RELEASE) {
		/* A plain mutex lets any thread release it. */
		if (has_result && !result && !is_owner(mutex, exit) &&
		    mutex->taken_at < exit->start)
			mutex->depth = 0;
		return;
	}

	/*
	 * A wait for a condition has locked the mutex again even after a timeout or a cancellation.
	 */
	bool has_it = has_result ? !result || result == EOWNERDEAD ||
	                                   (call->action == LOCK_SUSPEND && result == ETIMEDOUT)
	                         : call->action == LOCK_SUSPEND && (exit->flags & CALL_UNWOUND);
	mutex->waiters -= call->is_waiting;
	if (counts && call->action != LOCK_SUSPEND && !analysis->is_recounting)
		note_outcome(analysis, mutex, call, exit,
		             !has_it && !(exit->flags & EVENT_CLIPPED));
	if (!has_it)
		return;
	mutex->locks += counts;
	analysis->found->lock_count += counts && !analysis->is_recounting;
	mutex->depth = is_owner(mutex, exit) ? mutex->depth + 1 : 1;
	if (mutex->depth > 1)
		return;
	mutex->owner = exit->task;
	mutex->path = call->path;
	mutex->taken_at = exit->time;
	mutex->is_shown = call->is_shown;
	mutex->has_hindered = false;
}

static bool take_call(void *context, struct lock_call *call, const struct event *event)
{
	struct analysis *analysis = context;
	struct mutex *mutex = mutex_of(analysis, call, event);

	if (!mutex)
		return !analysis->failed;
	pass_time(analysis, mutex, event->time);
	if (event->kind == EVENT_ENTRY)
		take_entry(analysis, mutex, call, event);
	else
		take_exit(analysis, mutex, call, event);
	return !analysis->failed;
}

/*
 * Reads the trace again for the contended mutexes, since one may have been forgotten, with its
 * counts, before any thread waited for it.
 */
static int count_again(struct analysis *analysis, struct error *error)
{
	FOR_EACH(mutex, &analysis->mutexes)
		*mutex = (struct mutex){ .process = mutex->process,
			                 .address = mutex->address,
			                 .name = mutex->name,
			                 .result = mutex->result };
	sweep(analysis);
	analysis->is_recounting = true;
	return read_lock_calls(analysis->view, &analysis->found->paths, take_call, analysis, error);
}

static void conclude(struct analysis *analysis)
{
	FOR_EACH(mutex, &analysis->mutexes) {
		if (!mutex->result)
			continue;

		struct contended_mutex *result = &analysis->found->mutexes.items[mutex->result - 1];
		result->name = mutex->name ? mutex->name : "";
		result->address = mutex->address;
		result->pid = (int32_t)mutex->process;
		result->has_calls = true;
		result->locks = mutex->locks;
		result->held = mutex->held;
	}
}

static int add_recorded_mutexes(struct view *view, struct contention *contention,
                                struct error *error)
{
	struct error ignored;
	struct analysis analysis = {
		.view = view,
		.found = contention,
		.next_sweep = FIRST_SWEEP,
		.knows_sleeps = off_cpu_load(view_trace(view), &ignored) == 0,
		.misses_holders = equals(trace_info(view_trace(view), LOCKS_FACT), FILTERED_LOCKS)
	};
	int status = read_lock_calls(view, &contention->paths, take_call, &analysis, error);

	if (status == 0 && analysis.has_forgotten && contention->mutexes.count)
		status = count_again(&analysis, error);
	if (status == 0)
		conclude(&analysis);
	free(analysis.mutexes.items);
	map_free(&analysis.positions);
	string_map_free(&analysis.names);
	buffer_free(&analysis.name);
	return status;
}

int find_contention(struct view *view, struct contention *contention, struct error *error)
{
	const struct trace *trace = view_trace(view);
	const bool has_calls = *trace_info(trace, LOCKS_FACT);

	*contention = (struct contention){ 0 };
	if (!has_calls && !trace_has_waits(trace))
		return fail(error,
		            "%s does not have the calls of mutexes; record again with "
		            "'tracery record --locks'",
		            trace_path(trace));
	if ((has_calls && add_recorded_mutexes(view, contention, error) < 0) ||
	    (trace_has_waits(trace) && add_sleeping_locks(view, contention, error) < 0))
		return -1;
	return sort_contention(contention) ? 0 : fail_memory(error);
}
