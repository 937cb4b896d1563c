#include "export/table/call_rows.h"

#include "analysis/trace_facts.h"

/* clang-format off */
const struct table_column call_columns[CALL_COLUMNS] = {
	{ "trace", CELLS_OF_TEXT }, { "host", CELLS_OF_TEXT },
	{ "process", CELLS_OF_NUMBERS }, { "thread", CELLS_OF_NUMBERS },
	{ "id", CELLS_OF_STEPS }, { "parent", CELLS_OF_STEPS }, { "depth", CELLS_OF_NUMBERS },
	{ "name", CELLS_OF_TEXT }, { "module", CELLS_OF_TEXT },
	{ "start", CELLS_OF_STEPS }, { "duration", CELLS_OF_NUMBERS }, { "self", CELLS_OF_NUMBERS },
	{ "estimated", CELLS_OF_TRUTH }, { "recursive", CELLS_OF_TRUTH }, { "calls", CELLS_OF_NUMBERS },
	{ "arguments", CELLS_OF_TEXT }, { "result", CELLS_OF_TEXT },
};
/* clang-format on */

static struct row_group *group_create(void)
{
	struct row_group *group = calloc(1, sizeof(*group));

	if (group && ARRAY_PUSH(&group->values, text_cell("")))
		return group;
	free(group);
	return NULL;
}

static void group_free(struct row_group *group)
{
	if (!group)
		return;
	free(group->values.items);
	cell_texts_free(&group->texts);
	free(group);
}

struct call_rows *call_rows_create(struct parquet *parquet, const struct table_source *source)
{
	const struct trace *trace = view_trace(source->view);
	const size_t tasks = trace_tasks(trace)->count, functions = trace_functions(trace)->count;
	struct call_rows *rows = calloc(1, sizeof(*rows));

	if (!rows)
		return NULL;
	rows->parquet = parquet;
	rows->source = source;
	rows->processes = calloc(tasks + 1, sizeof(int64_t));
	rows->threads = calloc(tasks + 1, sizeof(int64_t));
	rows->names = calloc(functions, sizeof(int64_t));
	rows->modules = calloc(functions, sizeof(int64_t));
	if (!rows->processes || !rows->threads || !rows->names || !rows->modules ||
	    !(rows->group = group_create()) || !(rows->full = group_create())) {
		call_rows_free(rows);
		return NULL;
	}
	for (size_t task = 0; task < tasks; task++) {
		rows->processes[task] = trace_task(trace, task)->record.pid;
		rows->threads[task] = trace_task(trace, task)->record.tid;
	}
	return rows;
}

void call_rows_free(struct call_rows *rows)
{
	if (!rows)
		return;
	free(rows->processes);
	free(rows->threads);
	free(rows->names);
	free(rows->modules);
	group_free(rows->group);
	group_free(rows->full);
	cell_texts_free(&rows->module_texts);
	free(rows);
}

uint32_t call_rows_keep_values(struct call_rows *rows, const char *text)
{
	struct row_group *group = rows->group;

	if (!*text)
		return 0;
	rows->failed |= !ARRAY_PUSH(&group->values, keep_text(&group->texts, text));
	return (uint32_t)group->values.count - 1;
}

static void move_rows(struct row_group *group, size_t to, size_t from, size_t count)
{
	int64_t *const wide[] = { group->ids,    group->parents,   group->starts,
		                  group->depths, group->durations, group->selves };
	uint32_t *const narrow[] = { group->tasks, group->functions, group->flags, group->arguments,
		                     group->results };

	for (size_t i = 0; to != from && i < COUNT_OF(wide); i++)
		memmove(wide[i] + to, wide[i] + from, count * sizeof(**wide));
	for (size_t i = 0; to != from && i < COUNT_OF(narrow); i++)
		memmove(narrow[i] + to, narrow[i] + from, count * sizeof(**narrow));
}

static void name_function(struct call_rows *rows, uint32_t function)
{
	struct view *view = rows->source->view;

	rows->names[function] = text_cell(view_name(view, namesake_of(view_names(view), function)));
	rows->modules[function] =
		keep_text(&rows->module_texts, defining_module(view_trace(view), function));
}

/* Drops the open rows, and names the functions of the others. Returns how many are left. */
static size_t settle_rows(struct call_rows *rows, struct row_group *group)
{
	size_t kept = 0;

	for (size_t first = 0, end; first < group->count; first = end + 1) {
		for (end = first; end < group->count && !(group->flags[end] & ROW_OPEN); end++)
			if (UNLIKELY(!rows->names[group->functions[end]]))
				name_function(rows, group->functions[end]);
		move_rows(group, kept, first, end - first);
		kept += end - first;
	}
	return kept;
}

static void empty_group(struct row_group *group)
{
	if (group->values.count > 1) {
		memset(group->arguments, 0, group->count * sizeof(*group->arguments));
		memset(group->results, 0, group->count * sizeof(*group->results));
	}
	group->has_uncounted = false;
	group->count = 0;
	group->values.count = 1;
	cell_texts_free(&group->texts);
}

static void *pack_full_group(void *context)
{
	/* By a row's flags. */
	static const int64_t counts[ROW_OPEN] = { 1, 0, 1, 0, 1, 0, 1, 0 },
			     is_recursive[ROW_OPEN] = { 0, 0, 1, 1, 0, 0, 1, 1 },
			     is_estimated[ROW_OPEN] = { 0, 0, 0, 0, 1, 1, 1, 1 };
	static uint32_t zeros[GROUP_ROWS];
	struct call_rows *rows = context;
	struct row_group *group = rows->full;
	const int64_t trace = text_cell(rows->source->trace), host = text_cell(rows->source->host);
	const size_t count = settle_rows(rows, group);
	const struct cells cells[CALL_COLUMNS] = {
		{ &trace, zeros },
		{ &host, zeros },
		{ rows->processes, group->tasks },
		{ rows->threads, group->tasks },
		{ group->ids, NULL },
		{ group->parents, NULL },
		{ group->depths, NULL },
		{ rows->names, group->functions },
		{ rows->modules, group->functions },
		{ group->starts, NULL },
		{ group->durations, NULL },
		{ group->selves, NULL },
		{ is_estimated, group->flags },
		{ is_recursive, group->flags },
		{ counts, group->has_uncounted ? group->flags : zeros },
		{ group->values.items, group->values.count > 1 ? group->arguments : zeros },
		{ group->values.items, group->values.count > 1 ? group->results : zeros },
	};

	rows->has_packer_failed = rows->has_packer_failed || group->texts.failed ||
	                          rows->module_texts.failed ||
	                          !parquet_add_rows(rows->parquet, cells, count);
	empty_group(group);
	return NULL;
}

static void swap_groups(struct call_rows *rows)
{
	struct row_group *full = rows->group;

	if (rows->has_packer)
		pthread_join(rows->packer, NULL);
	rows->failed |= rows->has_packer_failed;
	rows->written += full->count;
	rows->group = rows->full;
	rows->full = full;
}

void call_rows_write(struct call_rows *rows)
{
	swap_groups(rows);
	if (!(rows->has_packer = start_thread(&rows->packer, NULL, pack_full_group, rows)))
		pack_full_group(rows);
}

bool call_rows_finish(struct call_rows *rows)
{
	swap_groups(rows);
	pack_full_group(rows);
	return !rows->failed && !rows->has_packer_failed;
}
