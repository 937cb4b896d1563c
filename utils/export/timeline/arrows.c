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

struct quiver {
	const struct timeline_format *format;
	const struct trace *trace;         /* that the timeline shows */
	const struct trace_member *member; /* whose waits are being read, if that is merged */
	uint64_t shortest;
	size_t most; /* of one member */
	size_t found_count, kept_count;
};

static struct arrow_end end_at(const struct quiver *quiver, uint32_t task, uint64_t time)
{
	const struct trace_member *member = quiver->member;

	return (struct arrow_end){
		&trace_task(quiver->trace, member ? member->tasks[task] : task)->record,
		time_into(quiver->trace, member ? merged_time(member, time) : time)
	};
}

static int write_arrows_of(struct view *view, struct quiver *quiver, struct error *error)
{
	const struct timeline_format *format = quiver->format;
	struct trace *trace = view_trace(view);
	const struct trace_times times = times_in_range(view, 0, UINT64_MAX);
	struct waker_index index;
	arrow_list arrows = { 0 };

	if (!trace_has_waits(trace) || trace_tasks(trace)->count < 2)
		return 0;

	int status = waker_index_make(&index, trace, times.first, times.last, error);
	for (uint32_t task = 0; status == 0 && task < trace_tasks(trace)->count; task++)
		if (view_shows_task(view, trace_task(trace, task)) &&
		    !add_arrows_to(view, &index, task, quiver->shortest, &arrows))
			status = fail_memory(error);
	ARRAY_SORT(&arrows, longest_wait_first);
	quiver->found_count += arrows.count;
	arrows.count = MIN(arrows.count, quiver->most);
	if (status == 0 && format->needs_calls_at_arrows && !find_end_paths(view, &arrows))
		status = fail_memory(error);
	for (uint32_t i = 0; status == 0 && i < arrows.count; i++) {
		const struct found_arrow *found = &arrows.items[i];
		const struct arrow arrow = { (uint32_t)++quiver->kept_count,
			                     found->waker.is_guess ? "wake-up (a guess)"
			                                           : "wake-up",
			                     { end_at(quiver, found->waker.task, found->waker.time),
			                       end_at(quiver, found->task, found->wait->end) } };

		if (!format->needs_calls_at_arrows ||
		    (found->waker.call && found->paths[0] && found->paths[1]))
			format->add_arrow(format->context, &arrow);
	}
	free(arrows.items);
	waker_index_free(&index);
	return status;
}

int write_arrows(struct view *view, uint64_t shortest, const struct timeline_format *format,
                 struct buffer *notes, struct error *error)
{
	const member_list *members = trace_members(view_trace(view));
	struct quiver quiver = { format, view_trace(view), .shortest = shortest,
		                 .most = MAX_ARROWS / MAX(members->count, 1) };
	int status = write_arrows_of(view, &quiver, error);

	FOR_EACH(member, members) {
		if (status < 0 || !view_shows_member(view, member))
			continue;

		struct view *own = view_of_member(view, member, error);
		quiver.member = member;
		status = own ? write_arrows_of(own, &quiver, error) : -1;
		view_free(own);
	}
	if (status == 0 && quiver.found_count > quiver.kept_count)
		buffer_printf(notes,
		              "kept the arrows of the %zu longest of %zu waits; -r FROM~TO picks a "
		              "part\n",
		              quiver.kept_count, quiver.found_count);
	return status;
}
