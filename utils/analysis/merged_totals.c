#include "analysis/merged_totals.h"

#include "analysis/tally.h"

struct merger {
	struct grouping grouping; /* of the merged view */
	total_list *rows;
	/* Of the rows, plus 1. A row of a module or of a library may have no function of its own.
	 */
	struct map by_group;
	struct string_map by_name[2]; /* by `is_library` */
	uint64_t run_time, working_time;
	size_t member_count;
};

static void shift_starts(struct time_stats *times, const struct trace_member *member)
{
	times->min_start = merged_time(member, times->min_start);
	times->max_start = merged_time(member, times->max_start);
}

void shift_statistics(struct statistics *statistics, const struct trace_member *member)
{
	shift_starts(&statistics->totals, member);
	shift_starts(&statistics->selves, member);
}

static void translate(const struct merger *merger, const struct trace_member *member,
                      struct total_row *row)
{
	shift_statistics(&row->statistics, member);
	shift_starts(&row->details.outermost, member);
	row->function = member->functions[row->function];
	row->unhooked_at = merged_time(member, row->unhooked_at);
	row->counted_at = merged_time(member, row->counted_at);
	if (row->task) {
		const size_t own = (size_t)(row->task - trace_tasks(member->trace)->items);

		row->task = view_task(merger->grouping.view, member->tasks[own]);
		row->name = row->task->record.name;
	} else if (row->function && !row->is_library) {
		row->name = group_name(&merger->grouping, row->function);
	}
}

/* The position, plus 1, of the row that this one belongs to. 0 when memory runs out. */
static size_t place_of(struct merger *merger, const struct total_row *row)
{
	const size_t next = merger->rows->count + 1;
	size_t place;

	if (row->task)
		return next;
	if (row->is_library || merger->grouping.kind == BY_MODULE) {
		struct string_map *places = &merger->by_name[row->is_library];

		place = string_map_get(places, row->name);
		return place ? place : string_map_set(places, row->name, next) ? next : 0;
	}

	const uint32_t group = group_of(&merger->grouping, row->function);
	place = map_get(&merger->by_group, group);
	return place ? place : map_set(&merger->by_group, group, next) ? next : 0;
}

/* 0 stands for none. */
static uint64_t least_given(uint64_t left, uint64_t right)
{
	return left && right ? MIN(left, right) : left | right;
}

static bool add_row(struct merger *merger, const struct trace_member *member,
                    const struct total_row *row)
{
	const size_t place = place_of(merger, row);
	const bool is_new = place > merger->rows->count;

	if (!place || (is_new && !ARRAY_PUSH(merger->rows, *row)))
		return false;

	struct total_row *sum = &merger->rows->items[place - 1];
	spread_add(&sum->spreads[false], member, row->statistics.total);
	spread_add(&sum->spreads[true], member, row->statistics.self);
	if (is_new)
		return true;
	statistics_merge(&sum->statistics, &row->statistics);
	details_merge(&sum->details, &row->details);
	sum->function = sum->function ? sum->function : row->function;
	sum->working_time |= row->working_time;
	sum->unhooked_at = least_given(sum->unhooked_at, row->unhooked_at);
	sum->counted_at = least_given(sum->counted_at, row->counted_at);
	sum->is_sampled |= row->is_sampled;
	return true;
}

static bool translate_parents(const struct trace_member *member, const struct view *view,
                              total_list *rows)
{
	const trace_task_list *tasks = trace_tasks(member->trace);
	struct map parents = { 0 };
	bool is_fine = true;

	for (size_t i = 0; i < tasks->count; i++)
		is_fine &= map_set(&parents, (uint32_t)tasks->items[i].record.parent_tid,
		                   (uint32_t)view_task(view, member->tasks[i])->record.parent_tid +
		                           1ULL);
	FOR_EACH(row, rows)
		row->parent_tid = (int32_t)(map_get(&parents, (uint32_t)row->parent_tid) - 1);
	map_free(&parents);
	return is_fine;
}

static bool add_member(struct merger *merger, const struct trace_member *member, total_list *rows)
{
	uint64_t working_time = 0;

	if (merger->grouping.kind == BY_THREAD &&
	    !translate_parents(member, merger->grouping.view, rows))
		return false;
	merger->member_count++;
	merger->run_time += rows->count ? rows->items->run_time : 0;
	FOR_EACH(row, rows) {
		working_time = least_given(working_time, row->working_time);
		translate(merger, member, row);
		if (!add_row(merger, member, row))
			return false;
	}
	merger->working_time += working_time;
	return true;
}

/* Percentiles do not add up, so they take a pass over the calls of all members. */
static int add_percentiles(struct merger *merger, const struct analysis_request *request,
                           struct error *error)
{
	const struct analysis_request wanted = { request->by, request->compensates,
		                                 .with_spreads = true, .with_percentiles = true };
	tallied_list list = { 0 };
	int result = tally_calls(&merger->grouping, &wanted, &list, error);

	FOR_EACH(tallied, &list) {
		const uint32_t function = (uint32_t)tallied->index;
		const size_t place = place_of(
			merger,
			&(struct total_row){ .name = group_name(&merger->grouping, function),
		                             .function = function });

		if (place && place <= merger->rows->count)
			memcpy(merger->rows->items[place - 1].details.percentiles,
			       tallied->details.percentiles, sizeof(tallied->details.percentiles));
	}
	free(list.items);
	return result;
}

static void finish(const struct merger *merger)
{
	FOR_EACH(row, merger->rows) {
		row->run_time = merger->run_time;
		row->working_time = row->working_time ? merger->working_time : 0;
		spread_finish(&row->spreads[false], row->statistics.total, merger->member_count);
		spread_finish(&row->spreads[true], row->statistics.self, merger->member_count);
	}
}

int merge_totals(struct view *view, const struct analysis_request *request, member_adder add_up,
                 void *context, total_list *rows, struct error *error)
{
	struct merger merger = { .rows = rows };
	struct analysis_request each = *request;
	int result = grouping_init(&merger.grouping, view, request->by) ? 0 : fail_memory(error);

	each.with_percentiles = false;
	FOR_EACH(member, trace_members(view_trace(view))) {
		if (result < 0 || !view_shows_member(view, member))
			continue;

		struct view *own = view_of_member(view, member, error);
		total_list own_rows = { 0 };
		result = own ? add_up(context, own, &each, &own_rows, error) : -1;
		if (result == 0 && !add_member(&merger, member, &own_rows))
			result = fail_memory(error);
		free(own_rows.items);
		view_free(own);
	}
	if (result == 0 && request->with_percentiles)
		result = add_percentiles(&merger, request, error);
	finish(&merger);
	grouping_free(&merger.grouping);
	map_free(&merger.by_group);
	string_map_free(&merger.by_name[false]);
	string_map_free(&merger.by_name[true]);
	return result;
}
