#include "analysis/shown_waits.h"

#include "analysis/call_lookup.h"

static bool add_waits_of(struct view *view, const struct wait_causes *causes, unsigned wanted,
                         uint32_t task, shown_waits *waits)
{
	FOR_EACH(wait, &causes->index.table.by_task.items[task]) {
		const struct shown_wait shown = { wait, task, 0,
			                          times_in_range(view, wait->start, wait->end) };

		if (length_of_times(shown.times) && has_slept_in(&causes->index, task, wait) &&
		    (wanted >> cause_of(causes, task, wait) & 1) && !ARRAY_PUSH(waits, shown))
			return false;
	}
	return true;
}

static bool find_wait_paths(struct view *view, unsigned changes, shown_waits *waits,
                            struct path_table *paths)
{
	path_queries queries = { 0 };
	bool is_fine = ARRAY_RESERVE(&queries, waits->count);

	FOR_EACH(shown, waits)
		is_fine = is_fine &&
		          ARRAY_PUSH(&queries, (struct path_query){ shown->task,
		                                                    middle_of(shown->wait->start,
		                                                              shown->wait->end),
		                                                    &shown->path });

	AUTO_FREE struct view *whole_run =
		view_variant(view, changes | VIEW_FROM_START | VIEW_TO_END);
	is_fine = is_fine && whole_run && find_paths(whole_run, &queries, paths);
	free(queries.items);
	return is_fine;
}

static uint32_t innermost_function(const struct view *view, const struct path_table *paths,
                                   uint32_t path)
{
	while (path && (view_actions(view, paths->steps.items[path].function) & ACTION_HIDE))
		path = paths->steps.items[path].parent;
	return path ? paths->steps.items[path].function : 0;
}

static bool drop_filtered_waits(struct view *view, shown_waits *waits, struct path_table *paths)
{
	AUTO_FREE uint32_t *functions = calloc(waits->count + 1, sizeof(*functions));
	size_t kept = 0;

	for (size_t i = 0; functions && i < waits->count; i++)
		functions[i] = innermost_function(view, paths, waits->items[i].path);
	if (!functions || !find_wait_paths(view, 0, waits, paths))
		return false;
	for (size_t i = 0; i < waits->count; i++)
		if (functions[i] &&
		    functions[i] == innermost_function(view, paths, waits->items[i].path))
			waits->items[kept++] = waits->items[i];
	waits->count = kept;
	return true;
}

bool list_shown_waits(struct view *view, const struct wait_causes *causes, unsigned wanted,
                      struct path_table *paths, shown_waits *waits)
{
	for (uint32_t task = 0; task < causes->index.table.by_task.count; task++)
		if (view_shows_task(view, view_task(view, task)) &&
		    !add_waits_of(view, causes, wanted, task, waits))
			return false;
	if (!view_traits(view).selects_calls)
		return find_wait_paths(view, 0, waits, paths);
	return find_wait_paths(view, VIEW_ALL_CALLS, waits, paths) &&
	       drop_filtered_waits(view, waits, paths);
}
