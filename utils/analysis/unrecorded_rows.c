#include "analysis/unrecorded_rows.h"

#include "analysis/trace_facts.h"
#include "analysis/unrecorded.h"

struct merger {
	const struct grouping *grouping;
	const struct unrecorded *unrecorded;
	total_list *rows;
	struct map positions; /* of the rows, by group; plus 1 */
	uint64_t run_time;
};

/* NULL when memory runs out. */
static struct total_row *row_for(struct merger *merger, uint32_t id)
{
	const struct grouping *grouping = merger->grouping;
	uint32_t group = group_of(grouping, id);
	uint64_t position = map_get(&merger->positions, group);
	bool has_size = grouping->kind == BY_FUNCTION || grouping->kind == BY_DEFINITION;
	struct total_row row = { .name = group_name(grouping, group),
		                 .function = id,
		                 .size = has_size ? view_function(grouping->view, id)->size : 0 };

	if (!position && !(ARRAY_PUSH(merger->rows, row) &&
	                   map_set(&merger->positions, group, position = merger->rows->count)))
		return NULL;
	return &merger->rows->items[position - 1];
}

/* Each counted call is taken to be an average one. */
static void add_to_spread(struct time_stats *spread, const struct unrecorded_function *gain)
{
	spread->estimates += gain->calls;
	spread->sum += gain->own_time;
	spread->sum_of_squares +=
		(double)gain->own_time * (double)gain->own_time / (double)gain->calls;
}

static void add_function(const struct merger *merger, struct total_row *row, uint32_t id)
{
	const struct unrecorded_function *gain = &merger->unrecorded->functions[id];
	struct statistics *statistics = &row->statistics;
	uint64_t hosted = MIN(gain->hosted_time, statistics->self);

	statistics->calls += gain->calls;
	/* A module's total gets its samples from module_samples.h. */
	if (merger->grouping->kind != BY_MODULE)
		statistics->total += gain->own_time - gain->nested_time;
	statistics->self += gain->own_time - hosted;
	statistics->selves.sum -= MIN(hosted, statistics->selves.sum);
	if (gain->calls) {
		add_to_spread(&statistics->totals, gain);
		add_to_spread(&statistics->selves, gain);
	}
	row->is_sampled |= gain->own_time || gain->hosted_time || gain->calls;
}

static void keep_earliest(uint64_t *earliest, uint64_t time)
{
	*earliest = *earliest ? MIN(*earliest, time) : time;
}

static void mark_descent(const struct merger *merger, struct total_row *row, uint32_t id)
{
	const struct view *view = merger->grouping->view;
	const struct trace_function *function = view_function(view, id);

	if (view_settings(view)->to && function->unhooked_at > view_settings(view)->to)
		return;
	if (is_counted_exactly(view, merger->unrecorded, id))
		keep_earliest(&row->counted_at, function->unhooked_at);
	else
		keep_earliest(&row->unhooked_at, merger->unrecorded->has_whole_counts
		                                         ? function->uncounted_at
		                                         : function->unhooked_at);
}

static bool add_library(struct merger *merger, uint32_t id)
{
	const struct grouping *grouping = merger->grouping;
	struct total_row own = { .name = defining_module(view_trace(grouping->view), id),
		                 .function = id,
		                 .is_library = true };
	struct total_row *row = grouping->kind == BY_MODULE || grouping->kind == BY_FILE
	                                ? row_for(merger, id)
	                        : ARRAY_PUSH(merger->rows, own) ? &ARRAY_LAST(merger->rows)
	                                                        : NULL;

	if (!row)
		return false;
	if (grouping->kind != BY_MODULE)
		row->statistics.total += merger->unrecorded->functions[id].library_time;
	row->statistics.self += merger->unrecorded->functions[id].library_time;
	row->is_sampled = true;
	return true;
}

static bool add_to_groups(struct merger *merger)
{
	const struct view *view = merger->grouping->view;
	size_t count = trace_functions(view_trace(view))->count;
	bool is_fine = true;

	FOR_EACH(row, merger->rows) {
		is_fine &= map_set(&merger->positions, group_of(merger->grouping, row->function),
		                   (uint64_t)(row - merger->rows->items) + 1);
		merger->run_time = row->run_time;
		row->unhooked_at = 0;
	}
	for (uint32_t id = 1; is_fine && id < count; id++) {
		const struct unrecorded_function *gain = &merger->unrecorded->functions[id];
		struct total_row *row = NULL;

		if ((gain->calls || gain->own_time || gain->hosted_time) &&
		    (is_fine = (row = row_for(merger, id)) != NULL))
			add_function(merger, row, id);
		is_fine = is_fine && (!gain->library_time || add_library(merger, id));
	}
	FOR_EACH(entry, trace_unhooked(view_trace(view), true)) {
		uint64_t position =
			map_get(&merger->positions, group_of(merger->grouping, entry->function));

		if (position)
			mark_descent(merger, &merger->rows->items[position - 1], entry->function);
	}
	FOR_EACH(row, merger->rows)
		row->run_time =
			merger->run_time + (merger->grouping->kind == BY_MODULE
		                                    ? 0
		                                    : merger->unrecorded->time_outside_calls);
	return is_fine;
}

int add_unrecorded_calls(const struct grouping *grouping, total_list *rows, struct error *error)
{
	struct unrecorded unrecorded;
	struct merger merger = { grouping, &unrecorded, .rows = rows };
	int result = find_unrecorded(grouping, &unrecorded, error);

	if (result == 0 && grouping->kind == BY_THREAD) {
		FOR_EACH(row, rows)
			row->statistics.calls +=
				map_get(&unrecorded.calls_by_tid, (uint32_t)row->task->record.tid);
	} else if (result == 0 && unrecorded.functions && !add_to_groups(&merger)) {
		result = fail_memory(error);
	}
	map_free(&merger.positions);
	unrecorded_free(&unrecorded);
	return result;
}
