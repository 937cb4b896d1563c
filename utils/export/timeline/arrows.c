#include "export/timeline/arrows.h"
#include "analysis/call_lookup.h"
#include "analysis/shown_waits.h"
#include "analysis/trace_facts.h"

/* A viewer gets slow with many more. The longest waits are kept. */
#define MAX_ARROWS 100000

struct found_arrow {
	const struct wait *wait;
	uint32_t task;
	struct waker waker;
	uint32_t paths[2]; /* at its ends */
};

typedef ARRAY(struct found_arrow) arrow_list;

static bool add_arrows_to(struct view *view, const struct waker_index *index, uint32_t task,
                          uint64_t shortest, arrow_list *arrows)
{
	FOR_EACH(wait, &index->table.by_task.items[task]) {
		if (wait->end - wait->start < shortest || (wait->flags & WAIT_UNFINISHED) ||
		    !has_slept_in(index, task, wait))
			continue;

		const struct found_arrow arrow = { wait, task,
			                           .waker = find_waker(index, task, wait) };
		if (is_thread(&arrow.waker) &&
		    view_shows_task(view, view_task(view, arrow.waker.task)) &&
		    length_of_times(times_in_range(view, arrow.waker.time, wait->end)) ==
		            wait->end - arrow.waker.time &&
		    wait->end >= view_settings(view)->from && !ARRAY_PUSH(arrows, arrow))
			return false;
	}
	return true;
}

static int longest_wait_first(const void *left_arrow, const void *right_arrow)
{
	const struct wait *left = ((const struct found_arrow *)left_arrow)->wait,
			  *right = ((const struct found_arrow *)right_arrow)->wait;
	const int order = COMPARE(right->end - right->start, left->end - left->start);

	return order ? order : COMPARE(left->start, right->start);
}

static bool find_end_paths(struct view *view, arrow_list *arrows)
{
	struct path_table paths = { 0 };
	path_queries queries = { 0 };
	bool is_fine = true;

	FOR_EACH(arrow, arrows)
		is_fine &= ARRAY_PUSH(&queries,
		                      (struct path_query){ arrow->waker.task, arrow->waker.time,
		                                           &arrow->paths[0] }) &&
		           ARRAY_PUSH(&queries, (struct path_query){ arrow->task, arrow->wait->end,
		                                                     &arrow->paths[1] });

	AUTO_FREE struct view *whole_run =
		view_variant(view, VIEW_FROM_START | VIEW_TO_END | VIEW_NO_PROGRESS);
	is_fine = is_fine && whole_run && find_paths(whole_run, &queries, &paths);
	free(queries.items);
	path_table_free(&paths);
	return is_fine;
}

int write_arrows(struct view *view, uint64_t shortest, const struct timeline_format *format,
                 struct buffer *notes, struct error *error)
{
	struct trace *trace = view_trace(view);
	const struct trace_times times = times_in_range(view, 0, UINT64_MAX);
	struct waker_index index;
	arrow_list arrows = { 0 };

	if (!trace_has_waits(trace) || trace_tasks(trace)->count < 2)
		return 0;

	int status = waker_index_make(&index, trace, times.first, times.last, error);
	for (uint32_t task = 0; status == 0 && task < trace_tasks(trace)->count; task++)
		if (view_shows_task(view, trace_task(trace, task)) &&
		    !add_arrows_to(view, &index, task, shortest, &arrows))
			status = fail_memory(error);
	ARRAY_SORT(&arrows, longest_wait_first);
	if (arrows.count > MAX_ARROWS)
		buffer_printf(
			notes,
			"kept the arrows of the %d longest of %zu waits; -r FROM~TO picks a part\n",
			MAX_ARROWS, arrows.count);
	arrows.count = MIN(arrows.count, MAX_ARROWS);
	if (status == 0 && format->needs_calls_at_arrows && !find_end_paths(view, &arrows))
		status = fail_memory(error);
	for (uint32_t i = 0; status == 0 && i < arrows.count; i++) {
		const struct found_arrow *found = &arrows.items[i];
		const struct arrow arrow = { i + 1,
			                     found->waker.is_guess ? "wake-up (a guess)"
			                                           : "wake-up",
			                     { { &trace_task(trace, found->waker.task)->record,
			                         time_into(trace, found->waker.time) },
			                       { &trace_task(trace, found->task)->record,
			                         time_into(trace, found->wait->end) } } };

		if (!format->needs_calls_at_arrows ||
		    (found->waker.call && found->paths[0] && found->paths[1]))
			format->add_arrow(format->context, &arrow);
	}
	free(arrows.items);
	waker_index_free(&index);
	return status;
}
