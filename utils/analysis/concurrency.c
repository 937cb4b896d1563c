#include "analysis/concurrency.h"

#include "analysis/shown_waits.h"
#include "read/off_cpu.h"

struct change {
	uint64_t time;
	int8_t at_work, alive;
};

typedef ARRAY(struct change) change_list;

static bool add_period(change_list *changes, struct trace_times times, int8_t at_work, int8_t alive)
{
	return !length_of_times(times) ||
	       (ARRAY_PUSH(changes, (struct change){ times.first, at_work, alive }) &&
	        ARRAY_PUSH(changes,
	                   (struct change){ times.last, (int8_t)-at_work, (int8_t)-alive }));
}

static bool add_sleep(change_list *changes, struct trace_times life, uint64_t from, uint64_t to)
{
	from = MAX(from, life.first);
	return add_period(changes, (struct trace_times){ from, MAX(from, MIN(to, life.last)) }, -1,
	                  0);
}

static bool add_task(struct view *view, const struct waker_index *index, uint32_t position,
                     change_list *changes)
{
	const struct trace_task *task = view_task(view, position);
	const struct trace_times run = trace_times(view_trace(view));
	const struct trace_times life =
		times_in_range(view, MAX(task->record.start, run.first),
	                       task->record.end ? MIN(task->record.end, run.last) : run.last);
	bool is_fine = add_period(changes, life, 1, 1);

	if (index->knows_switches) {
		FOR_EACH(period, &task->off_cpu_periods)
			is_fine &= period->was_preempted ||
			           add_sleep(changes, life, period->start, period->end);
		return is_fine;
	}
	FOR_EACH(wait, &index->table.by_task.items[position])
		is_fine &= !has_slept_in(index, position, wait) ||
		           add_sleep(changes, life, wait->start, wait->end);
	return is_fine;
}

static int by_time(const void *left, const void *right)
{
	return COMPARE(((const struct change *)left)->time, ((const struct change *)right)->time);
}

static bool add_up(const change_list *changes, struct concurrency *concurrency)
{
	size_t at_work = 0, alive = 0;

	for (size_t i = 0; i + 1 < changes->count; i++) {
		const struct change *change = &changes->items[i];

		at_work += (size_t)change->at_work;
		alive += (size_t)change->alive;
		if (change[1].time == change->time)
			continue;
		if (at_work > alive || !ARRAY_EXTEND(&concurrency->times, at_work + 1))
			return false;
		concurrency->times.items[at_work] += change[1].time - change->time;
		concurrency->most_alive = MAX(concurrency->most_alive, alive);
	}
	return true;
}

int measure_concurrency(struct view *view, struct concurrency *concurrency, struct error *error)
{
	struct trace *trace = view_trace(view);
	struct waker_index index = { trace, .knows_switches = off_cpu_load(trace, error) == 0 };
	change_list changes = { 0 };
	int status =
		index.knows_switches ? 0 : read_waits(trace, 0, UINT64_MAX, &index.table, error);

	*concurrency = (struct concurrency){ 0 };
	for (uint32_t task = 0; status == 0 && task < trace_tasks(trace)->count; task++)
		if (view_shows_task(view, trace_task(trace, task)) &&
		    !add_task(view, &index, task, &changes))
			status = fail_memory(error);
	ARRAY_SORT(&changes, by_time);
	if (status == 0 && !add_up(&changes, concurrency))
		status = fail_memory(error);
	free(changes.items);
	waker_index_free(&index);
	return status;
}
