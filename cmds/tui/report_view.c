/* The totals of each function. */
#include "parts.h"
#include "read/off_cpu.h"
#include "text/report_columns.h"
#include "views.h"

struct report_pane {
	struct pane pane;
	struct column_choice columns;
	uint32_t gathered; /* the fields that the job has been asked for */
	uint32_t wanted;   /* a function to select once it has a row */
	uint32_t selected; /* the function to stay on when the rows change */
};

static const struct report_column *column_at(const struct report_pane *report, int position)
{
	return report_column_at(report->columns.table, (size_t)position);
}

static int read_table(struct view *view, uint32_t fields, void *answer, struct error *error)
{
	struct analysis_request request = { .by = grouping_for(view_trace(view)) };

	request_columns(&request,
	                &(struct column_choice){ .table = report_columns(false), .shown = fields });
	return total_by(view, &request, answer, error);
}

static void release_table(void *answer)
{
	free(((total_list *)answer)->items);
}

/* Reads the trace again if a field needs more than has been gathered. */
static int gather(struct pane *pane, struct error *error)
{
	static const struct job_kind kind = { sizeof(total_list), read_table, release_table };
	struct report_pane *report = (struct report_pane *)pane;
	struct analysis_request before = { 0 }, now = { 0 };
	struct column_choice choice = { .table = pane->fields, .shown = report->gathered };

	request_columns(&before, &choice);
	choice.shown |= pane->chosen;
	for (size_t i = 0; i < report->columns.key_count; i++)
		choice.shown |=
			report->columns.keys[i] == BY_NAME ? 0 : 1ULL << report->columns.keys[i];
	request_columns(&now, &choice);
	if (now.with_waits && off_cpu_load(view_trace(pane->browser->view), error) < 0)
		return -1;
	report->gathered = (uint32_t)choice.shown; /* the later ones need nothing */
	if (!pane->job || now.with_spreads != before.with_spreads ||
	    now.with_percentiles != before.with_percentiles ||
	    now.with_waits != before.with_waits || now.with_cpus != before.with_cpus)
		pane_load(pane, &kind, report->gathered);
	return 0;
}

static int open_report(struct pane *pane, struct error *error)
{
	struct report_pane *report = (struct report_pane *)pane;
	const struct options *options = pane->browser->options;
	const char *fields = options->reports_too ? options->fields : NULL;

	if (choose_report_columns(&report->columns, false, options->report.per_call, fields,
	                          options->report.sort_keys, error) < 0)
		return -1;
	pane->fields = report->columns.table;
	pane->chosen = report->columns.shown;
	if (!fields || *fields == '+')
		parse_fields(pane->fields,
		             display_width() >= WIDE_SCREEN ? "+total-pct,self-pct" : "+total-pct",
		             &pane->chosen, error);
	return gather(pane, error);
}

static total_list *rows_of(const struct pane *pane)
{
	return pane->job->answer;
}

static int compare_rows(const void *left_row, const void *right_row, void *context)
{
	const struct report_pane *report = context;
	const struct total_row *left = left_row, *right = right_row;

	for (size_t i = 0; i < report->columns.key_count && report->columns.keys[i] != BY_NAME;
	     i++) {
		const struct report_column *column = column_at(report, report->columns.keys[i]);
		uint64_t first = column->value(column, left), second = column->value(column, right);

		if (first != second)
			return COMPARE(second, first);
	}
	return equals(left->name, right->name) ? COMPARE(left->function, right->function)
	                                       : strcmp(left->name, right->name);
}

static uint32_t function_at(struct pane *pane, row_id row)
{
	return browser_group(pane->browser, pane->browser->view,
	                     rows_of(pane)->items[row].function);
}

static void go_to_wanted(struct report_pane *report)
{
	struct pane *pane = &report->pane;

	for (row_id row = 0; report->wanted && row < pane->row_count; row++) {
		if (function_at(pane, row) == report->wanted) {
			pane->cursor = MIN(pane->cursor, pane->row_count - 1);
			pane->has_rows = true;
			pane_go_to(pane, row);
			report->wanted = 0;
		}
	}
}

static void sort_rows(struct report_pane *report)
{
	total_list *rows = rows_of(&report->pane);

	if (rows->count)
		qsort_r(rows->items, rows->count, sizeof(*rows->items), compare_rows, report);
}

static bool refresh(struct pane *pane)
{
	struct report_pane *report = (struct report_pane *)pane;

	pane->row_count = rows_of(pane)->count;
	sort_rows(report);
	report->wanted = report->wanted ? report->wanted : report->selected;
	go_to_wanted(report);
	return true;
}

void report_select(struct pane *pane, uint32_t function)
{
	struct report_pane *report = (struct report_pane *)pane;

	report->wanted = browser_group(pane->browser, pane->browser->view, function);
	if (pane->has_rows)
		go_to_wanted(report);
}

static bool has_bar(const struct report_column *column)
{
	return equals(column->field.name, "total-pct");
}

static int width_of(const struct report_column *column)
{
	return has_bar(column)              ? SHARE_WIDTH
	       : column->unit == UNIT_COUNT ? CALLS_WIDTH
	                                    : column->field.width;
}

/*
 * The shown column after this one. The bar comes first, and BY_NAME stands before the first column
 * and after the last.
 */
static int next_column(const struct report_pane *report, int position)
{
	int count = (int)report->pane.fields.count;
	int share = find_field(report->pane.fields, "total-pct", strlen("total-pct"));

	if (position == BY_NAME && (report->pane.chosen >> share & 1))
		return share;
	for (position = position == share ? 0 : position + 1; position < count; position++)
		if (position != share && (report->pane.chosen >> position & 1))
			return position;
	return BY_NAME;
}

#define FOR_EACH_COLUMN(position, report)                                                          \
	for (int position = next_column(report, BY_NAME); (position) != BY_NAME;                   \
	     (position) = next_column(report, position))

static int sort_key_of(const struct report_pane *report)
{
	return report->columns.key_count ? report->columns.keys[0] : BY_NAME;
}

static void draw_heading(struct pane *pane, struct pen *pen)
{
	const struct report_pane *report = (struct report_pane *)pane;

	FOR_EACH_COLUMN(position, report) {
		const struct report_column *column = column_at(report, position);

		draw_title(pen, has_bar(column) ? SHARE_TITLE : column->field.title,
		           width_of(column), position == sort_key_of(report));
	}
	draw_title(pen, "Function", (int)strlen(" Function"), sort_key_of(report) == BY_NAME);
}

static void draw_row(struct pane *pane, row_id row, struct pen *pen)
{
	struct report_pane *report = (struct report_pane *)pane;
	const struct total_row *totals = &rows_of(pane)->items[row];

	if (pen->is_selected)
		report->selected = row ? function_at(pane, row) : 0;
	FOR_EACH_COLUMN(position, report) {
		const struct report_column *column = column_at(report, position);
		AUTO_BUFFER struct buffer text = { 0 };

		if (has_bar(column)) {
			draw_share(pen, totals->statistics.total, totals->run_time);
		} else if (lacks_value(column, totals) && column->unit == UNIT_COUNT) {
			pen_printf(pen, STYLE_PLAIN, " %*s", CALLS_WIDTH, "-");
		} else if (column->unit == UNIT_TIME) {
			draw_duration(pen, column->value(column, totals));
		} else if (column->unit == UNIT_COUNT) {
			draw_count(pen, column->value(column, totals), CALLS_WIDTH);
		} else {
			put_report_value(&text, column, totals);
			pen_printf(pen, STYLE_PLAIN, " %*s", column->field.width,
			           buffer_text(&text));
		}
	}
	begin_names(pane, pen);
	if (totals->is_library)
		pen_put(pen, STYLE_PLAIN, "unrecorded library calls, such as ");
	draw_function(pane, pen, totals->function);
	draw_timing(pen, timing_of_shown(&(struct column_choice){ .table = pane->fields,
	                                                          .shown = pane->chosen },
	                                 totals));
	if (totals->unhooked_at)
		pen_put(pen, STYLE_WARM, "  later calls are missing");
	else if (totals->counted_at)
		pen_put(pen, STYLE_WARM, "  later calls were only counted");
}

static void sort_by(struct report_pane *report, int position)
{
	report->columns.keys[0] = position;
	report->columns.key_count = 1;
	report->pane.cursor = 0;
	sort_rows(report);
}

static bool handle(struct pane *pane, enum key_request request)
{
	struct report_pane *report = (struct report_pane *)pane;

	report->wanted = 0;
	if (request == DO_SORT)
		sort_by(report, next_column(report, sort_key_of(report)));
	else if (request == DO_CHOOSE)
		browser_open(pane->browser, &callers_view, function_at(pane, pane->cursor));
	else
		return false;
	return true;
}

static bool click(struct pane *pane, int y, int x)
{
	struct report_pane *report = (struct report_pane *)pane;
	int position = next_column(report, BY_NAME);

	if (y != -1)
		return false;
	while (position != BY_NAME && (x -= 1 + width_of(column_at(report, position))) >= 0)
		position = next_column(report, position);
	sort_by(report, position);
	return true;
}

const struct pane_kind report_view = {
	.size = sizeof(struct report_pane),
	.hints = "Enter callers|L slowest|H histogram|a lines|s sort|f fields|q quit|/ search|O "
		 "source",
	.open = open_report,
	.draw_row = draw_row,
	.refresh = refresh,
	.draw_heading = draw_heading,
	.take_fields = gather,
	.function_at = function_at,
	.handle = handle,
	.click = click,
};
