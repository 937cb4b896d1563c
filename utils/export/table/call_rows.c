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
	    !ARRAY_PUSH(&rows->values, text_cell(""))) {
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
	free(rows->values.items);
	cell_texts_free(&rows->module_texts);
	cell_texts_free(&rows->value_texts);
	free(rows);
}

uint32_t call_rows_keep_values(struct call_rows *rows, const char *text)
{
	if (!*text)
		return 0;
	rows->failed |= !ARRAY_PUSH(&rows->values, keep_text(&rows->value_texts, text));
	return (uint32_t)rows->values.count - 1;
}

static void move_rows(struct call_rows *rows, size_t to, size_t from, size_t count)
{
	int64_t *const wide[] = { rows->ids,    rows->parents,   rows->starts,
		                  rows->depths, rows->durations, rows->selves };
	uint32_t *const narrow[] = { rows->tasks, rows->functions, rows->flags, rows->arguments,
		                     rows->results };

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

/* Returns how many rows are left. */
static size_t drop_open_rows(struct call_rows *rows)
{
	size_t kept = 0;

	for (size_t first = 0, end; first < rows->count; first = end + 1) {
		for (end = first; end < rows->count && !(rows->flags[end] & ROW_OPEN); end++)
			if (UNLIKELY(!rows->names[rows->functions[end]]))
				name_function(rows, rows->functions[end]);
		move_rows(rows, kept, first, end - first);
		kept += end - first;
	}
	return kept;
}

void call_rows_write(struct call_rows *rows)
{
	/* By a row's flags. */
	static const int64_t counts[ROW_OPEN] = { 1, 0, 1, 0, 1, 0, 1, 0 },
			     is_recursive[ROW_OPEN] = { 0, 0, 1, 1, 0, 0, 1, 1 },
			     is_estimated[ROW_OPEN] = { 0, 0, 0, 0, 1, 1, 1, 1 };
	static uint32_t zeros[GROUP_ROWS];
	const int64_t trace = text_cell(rows->source->trace), host = text_cell(rows->source->host);
	const size_t count = drop_open_rows(rows);
	const bool has_values = rows->values.count > 1;
	const struct cells cells[CALL_COLUMNS] = {
		{ &trace, zeros },
		{ &host, zeros },
		{ rows->processes, rows->tasks },
		{ rows->threads, rows->tasks },
		{ rows->ids, NULL },
		{ rows->parents, NULL },
		{ rows->depths, NULL },
		{ rows->names, rows->functions },
		{ rows->modules, rows->functions },
		{ rows->starts, NULL },
		{ rows->durations, NULL },
		{ rows->selves, NULL },
		{ is_estimated, rows->flags },
		{ is_recursive, rows->flags },
		{ counts, rows->has_uncounted ? rows->flags : zeros },
		{ rows->values.items, has_values ? rows->arguments : zeros },
		{ rows->values.items, has_values ? rows->results : zeros },
	};

	rows->failed = rows->failed || rows->value_texts.failed || rows->module_texts.failed ||
	               !parquet_add_rows(rows->parquet, cells, count);
	if (has_values) {
		memset(rows->arguments, 0, rows->count * sizeof(*rows->arguments));
		memset(rows->results, 0, rows->count * sizeof(*rows->results));
	}
	rows->has_uncounted = false;
	rows->written += rows->count;
	rows->count = 0;
	rows->values.count = 1;
	cell_texts_free(&rows->value_texts);
}
