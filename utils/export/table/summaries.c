/* The tables that have a row for each function, or for each place of waiting, of each trace. */
#include "analysis/totals.h"
#include "analysis/trace_facts.h"
#include "analysis/wait_totals.h"
#include "export/table/table.h"
#include "text/call_text.h"
#include "text/value_text.h"
#include "text/wait_text.h"

/* clang-format off */
#define COLUMNS_OF_TRACE                                                                           \
	{ "trace", CELLS_OF_TEXT }, { "host", CELLS_OF_TEXT }, { "start", CELLS_OF_NUMBERS }

static const struct table_column function_columns[] = {
	COLUMNS_OF_TRACE,
	{ "name", CELLS_OF_TEXT }, { "module", CELLS_OF_TEXT }, { "source", CELLS_OF_TEXT },
	{ "calls", CELLS_OF_STEPS }, { "total", CELLS_OF_STEPS }, { "self", CELLS_OF_STEPS },
	{ "shortest", CELLS_OF_STEPS }, { "longest", CELLS_OF_STEPS },
	{ "estimated", CELLS_OF_TRUTH }, { "partial", CELLS_OF_TRUTH },
};

static const struct table_column wait_columns[] = {
	COLUMNS_OF_TRACE,
	{ "cause", CELLS_OF_TEXT }, { "idle", CELLS_OF_TRUTH }, { "operation", CELLS_OF_TEXT },
	{ "object", CELLS_OF_TEXT }, { "stack", CELLS_OF_TEXT },
	{ "waits", CELLS_OF_STEPS }, { "waited", CELLS_OF_STEPS }, { "longest", CELLS_OF_STEPS },
	{ "bytes", CELLS_OF_STEPS },
};
/* clang-format on */

enum {
	TRACE_COLUMNS = 3,
	MAX_COLUMNS = MAX(COUNT_OF(function_columns), COUNT_OF(wait_columns)),
};

struct rows {
	struct parquet *parquet;
	const struct table_source *source;
	ARRAY(int64_t) columns[MAX_COLUMNS];
	struct cell_texts texts;
	struct buffer text;
	bool failed;
};

static void write_rows(struct rows *rows)
{
	struct cells cells[MAX_COLUMNS] = { 0 };
	const size_t count = rows->columns->count;

	for (size_t column = 0; column < MAX_COLUMNS; column++) {
		cells[column].values = rows->columns[column].items;
		rows->columns[column].count = 0;
	}
	rows->failed = rows->failed || rows->texts.failed || rows->text.failed ||
	               !parquet_add_rows(rows->parquet, cells, count);
	cell_texts_free(&rows->texts);
}

/* Takes the cells after those of the trace. */
static void add_row(struct rows *rows, const int64_t *cells, size_t count)
{
	const struct table_source *source = rows->source;
	const int64_t of_trace[TRACE_COLUMNS] = {
		text_cell(source->trace), text_cell(source->host),
		(int64_t)(trace_times(view_trace(source->view)).first + (uint64_t)source->shift)
	};

	for (size_t column = 0; column < TRACE_COLUMNS + count; column++)
		rows->failed |= !ARRAY_PUSH(&rows->columns[column],
		                            column < TRACE_COLUMNS ? of_trace[column]
		                                                   : cells[column - TRACE_COLUMNS]);
	if (rows->columns->count == GROUP_ROWS)
		write_rows(rows);
}

/* The cell of what has been put into the rows' `text`, which is then empty again. */
static int64_t take_text(struct rows *rows)
{
	const int64_t cell = keep_text(&rows->texts, buffer_text(&rows->text));

	rows->text.size = 0;
	return cell;
}

static int finish(struct rows *rows, int status, struct error *error)
{
	write_rows(rows);
	for (size_t column = 0; column < MAX_COLUMNS; column++)
		free(rows->columns[column].items);
	buffer_free(&rows->text);
	return status == 0 && rows->failed ? fail_memory(error) : status;
}

static void add_function(struct rows *rows, const struct total_row *row)
{
	const struct trace *trace = view_trace(rows->source->view);
	const struct statistics *all = &row->statistics;

	if (rows->source->settings->shows_sources && !row->is_library)
		put_source(&rows->text, trace_function(trace, row->function));

	const int64_t cells[] = {
		keep_text(&rows->texts, row->name),
		keep_text(&rows->texts, defining_module(trace, row->function)),
		take_text(rows),
		(int64_t)all->calls,
		(int64_t)all->total,
		(int64_t)all->self,
		(int64_t)all->totals.min,
		(int64_t)all->totals.max,
		row->is_sampled || statistics_timing(all, true) != TIMING_MEASURED,
		row->unhooked_at != 0,
	};
	_Static_assert(TRACE_COLUMNS + COUNT_OF(cells) == COUNT_OF(function_columns), "one each");
	add_row(rows, cells, COUNT_OF(cells));
}

static int write_functions(struct parquet *parquet, const struct table_source *source,
                           struct error *error)
{
	const struct analysis_request request = { source->settings->shows_sources ? BY_DEFINITION
		                                                                  : BY_FUNCTION,
		                                  .with_spreads = true };
	struct rows rows = { parquet, .source = source };
	total_list totals = { 0 };
	int status = total_by(source->view, &request, &totals, error);

	FOR_EACH(row, &totals)
		if (status == 0)
			add_function(&rows, row);
	free(totals.items);
	return finish(&rows, status, error);
}

static void add_place(struct rows *rows, const struct wait_totals *totals,
                      const struct cause_total *total, const struct wait_place *place)
{
	const struct shown_wait *longest = &place->longest;
	struct view *view = rows->source->view;

	if (!place->has_several_objects)
		put_object_name(
			&rows->text, view,
			awaited_object(&totals->causes.index, longest->task, longest->wait));

	const int64_t object = take_text(rows);
	put_path_stack(&rows->text, view, &totals->paths, longest->path, SIZE_MAX);

	const int64_t cells[] = {
		text_cell(cause_names[total->cause]),
		total->is_idling,
		text_cell(operation_name(longest->wait->operation)),
		object,
		take_text(rows),
		(int64_t)place->sum.count,
		(int64_t)place->sum.time,
		(int64_t)place->sum.longest,
		(int64_t)place->bytes,
	};
	_Static_assert(TRACE_COLUMNS + COUNT_OF(cells) == COUNT_OF(wait_columns), "one each");
	add_row(rows, cells, COUNT_OF(cells));
}

static int write_waits(struct parquet *parquet, const struct table_source *source,
                       struct error *error)
{
	struct rows rows = { parquet, .source = source };
	struct wait_totals totals;
	int status = add_up_waits(source->view, &totals, error);

	for (size_t slot = 0; status == 0 && slot < COUNT_OF(totals.by_cause); slot++)
		FOR_EACH(place, &totals.by_cause[slot].places)
			add_place(&rows, &totals, &totals.by_cause[slot], place);
	wait_totals_free(&totals);
	return finish(&rows, status, error);
}

const struct table functions_table = { function_columns, COUNT_OF(function_columns),
	                               write_functions };
const struct table waits_table = { wait_columns, COUNT_OF(wait_columns), write_waits };
