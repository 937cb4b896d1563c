#include "analysis/totals.h"

#include "analysis/merged_totals.h"
#include "analysis/summary.h"
#include "analysis/tally.h"
#include "analysis/unrecorded_rows.h"

static bool load(const struct summary *summary, size_t index_limit, tallied_list *list)
{
	list->items = summary_load(summary, &list->count);

	bool is_sound = list->items != NULL;
	for (size_t i = 0; is_sound && i < list->count; i++)
		is_sound = list->items[i].index < index_limit &&
		           (!i || list->items[i].index > list->items[i - 1].index);
	if (!is_sound) {
		free(list->items);
		*list = (tallied_list){ 0 };
	}
	return is_sound;
}

static int load_or_tally(const struct grouping *grouping, const struct analysis_request *request,
                         tallied_list *list, struct error *error)
{
	struct trace *trace = view_trace(grouping->view);
	struct summary summary;
	int result = 0;

	/*
	 * Load the context switches even if there is a summary, since loading them may find damage.
	 */
	if (request->with_waits && off_cpu_load(trace, error) < 0)
		return -1;
	summary_open(&summary, grouping->view, "totals", request, sizeof(struct tallied));
	if (!load(&summary,
	          request->by == BY_THREAD ? trace_tasks(trace)->count
	                                   : trace_functions(trace)->count,
	          list) &&
	    (result = tally_calls(grouping, request, list, error)) == 0)
		summary_keep(&summary, list->items, list->count);
	summary_close(&summary);
	return result;
}

static bool make_group_rows(const struct grouping *grouping, const tallied_list *list,
                            total_list *rows)
{
	const struct trace_function *functions = trace_functions(view_trace(grouping->view))->items;
	bool has_sizes = grouping->kind == BY_FUNCTION || grouping->kind == BY_DEFINITION;
	struct map unhooked = { 0 };
	bool is_fine = find_unhooked_groups(grouping, &unhooked);

	FOR_EACH(tallied, list) {
		uint32_t group = group_of(grouping, (uint32_t)tallied->index);
		struct total_row row = { .name = group_name(grouping, group),
			                 .function = (uint32_t)tallied->index,
			                 .size = has_sizes ? functions[tallied->index].size : 0,
			                 .statistics = tallied->statistics,
			                 .details = tallied->details,
			                 .run_time = tallied->run_time,
			                 .unhooked_at = map_get(&unhooked, group) };

		is_fine = is_fine && ARRAY_PUSH(rows, row);
	}
	map_free(&unhooked);
	return is_fine;
}

static void add_task(struct total_row *row, const struct tallied *tallied)
{
	struct statistics *statistics = &row->statistics;

	statistics_merge(statistics, &tallied->statistics);
	details_merge(&row->details, &tallied->details);
	row->asleep.blocked += tallied->asleep.blocked;
	row->asleep.preempted += tallied->asleep.preempted;
	statistics->self = statistics->total - MIN(row->asleep.blocked, statistics->total);
}

/* The tasks before and after an exec are one thread. */
static bool make_thread_rows(const struct view *view, const tallied_list *list, total_list *rows)
{
	struct map positions = { 0 };
	bool is_fine = true;

	for (size_t index = 0, next = 0; index < trace_tasks(view_trace(view))->count; index++) {
		const struct trace_task *task = view_task(view, index);
		uint64_t position = map_get(&positions, (uint32_t)task->record.tid);

		if (!view_shows_task(view, task))
			continue;
		if (!position) {
			position = rows->count + 1;
			is_fine = ARRAY_PUSH(rows,
			                     (struct total_row){
						     .parent_tid = task->record.parent_tid }) &&
			          map_set(&positions, (uint32_t)task->record.tid, position);
		}
		if (!is_fine)
			break;

		struct total_row *row = &rows->items[position - 1];
		row->name = task->record.name;
		row->task = task;
		row->run_time = list->count ? list->items[0].run_time : 0;
		if (next < list->count && list->items[next].index == index)
			add_task(row, &list->items[next++]);
	}
	map_free(&positions);
	return is_fine;
}

static bool is_wait(const struct view *view, const struct total_row *row)
{
	return has_trait(view_function(view, row->function), TRAIT_OFF_CPU);
}

/* A thread's self time still holds the time pre-empted, and a function's does not. */
static void set_working_time(const struct view *view, total_list *rows)
{
	uint64_t idle = 0;

	FOR_EACH(row, rows)
		idle += row->task            ? row->asleep.blocked
		        : is_wait(view, row) ? row->statistics.self
		                             : 0;
	FOR_EACH(row, rows)
		if (row->task || !is_wait(view, row))
			row->working_time = row->run_time - MIN(idle, row->run_time);
}

static int total_in_one(void *unused, struct view *view, const struct analysis_request *request,
                        total_list *rows, struct error *error)
{
	struct grouping grouping;
	tallied_list list = { 0 };
	int result = grouping_init(&grouping, view, request->by)
	                     ? load_or_tally(&grouping, request, &list, error)
	                     : fail_memory(error);

	(void)unused;
	if (result == 0 && !(request->by == BY_THREAD ? make_thread_rows(view, &list, rows)
	                                              : make_group_rows(&grouping, &list, rows)))
		result = fail_memory(error);
	if (result == 0)
		result = add_unrecorded_calls(&grouping, rows, error);
	set_working_time(view, rows);
	free(list.items);
	grouping_free(&grouping);
	return result;
}

int total_by(struct view *view, const struct analysis_request *request, total_list *rows,
             struct error *error)
{
	const int result = is_merged(view_trace(view))
	                           ? merge_totals(view, request, total_in_one, NULL, rows, error)
	                           : total_in_one(NULL, view, request, rows, error);

	FOR_EACH(row, rows)
		row->is_uncounted = !row->statistics.calls &&
		                    has_trait(view_function(view, row->function), TRAIT_SAMPLED);
	return result;
}
