#include "analysis/weighed_view.h"

#include "read/weighed_trace.h"

static uint32_t step_of(const void *table, uint32_t path, uint32_t *function)
{
	const struct path_step *step = &((const struct path_table *)table)->steps.items[path];

	*function = step->function;
	return step->parent;
}

static int by_task_and_path(const void *left_path, const void *right_path)
{
	const struct weighed_path *left = left_path, *right = right_path;

	return left->task != right->task ? COMPARE(left->task, right->task)
	                                 : COMPARE(left->path, right->path);
}

/* Stacks that differ only in the places of their calls have one path. */
static bool list_paths(struct weighed_paths *paths, const struct heap_profile *profile,
                       enum heap_figure figure)
{
	size_t kept = 0;

	FOR_EACH(tally, &profile->tallies)
		if (tally->sums.figures[figure] &&
		    !ARRAY_PUSH(&paths->list, (struct weighed_path){ tally->task, tally->path,
		                                                     tally->sums.figures[figure] }))
			return false;
	ARRAY_SORT(&paths->list, by_task_and_path);
	FOR_EACH(path, &paths->list) {
		if (kept && by_task_and_path(path, &paths->list.items[kept - 1]) == 0)
			paths->list.items[kept - 1].weight += path->weight;
		else
			paths->list.items[kept++] = *path;
	}
	paths->list.count = kept;
	return true;
}

int weighed_view_open(struct weighed_view *weighed, const struct heap_profile *profile,
                      enum heap_figure figure, struct error *error)
{
	const struct view_settings *origin = view_settings(profile->view);
	struct weighed_paths paths = { .step = step_of, .context = &profile->paths };

	*weighed = (struct weighed_view){ 0 };
	filter_init(&weighed->no_filter);
	if (list_paths(&paths, profile, figure))
		weighed->trace = weighed_trace_create(view_trace(profile->view),
		                                      &heap_weights[figure], &paths);
	else
		free(paths.list.items);
	if (!weighed->trace)
		return fail_memory(error);
	weighed->view = view_create(weighed->trace,
	                            &(struct view_settings){ .filter = &weighed->no_filter,
	                                                     .demangling = origin->demangling,
	                                                     .tids = origin->tids,
	                                                     .tid_count = origin->tid_count,
	                                                     .hidden = hidden_by_default() },
	                            error);
	return weighed->view ? 0 : -1;
}

void weighed_view_close(struct weighed_view *weighed)
{
	view_free(weighed->view);
	trace_close(weighed->trace);
	filter_free(&weighed->no_filter);
}
