#include "text/report.h"

#include <math.h>

#include "analysis/merged_modules.h"
#include "analysis/module_samples.h"
#include "analysis/trace_facts.h"
#include "base/text.h"
#include "read/samples.h"
#include "text/partial_mark.h"
#include "text/value_text.h"

uint64_t report_value(const struct row_pair *pair, enum diff_side side,
                      const struct report_column *column)
{
	return column->value(column, &pair->sides[side]);
}

static long double sort_value(const struct report *report, const struct row_pair *pair,
                              const struct report_column *column)
{
	const struct report_settings *settings = report->settings;
	enum diff_side side = report_is_diff(report) ? settings->sort_side : SIDE_BASE;

	if (side != SIDE_DIFFERENCE)
		return (long double)report_value(pair, side, column);

	uint64_t base = report_value(pair, SIDE_BASE, column),
		 other = report_value(pair, SIDE_OTHER, column);
	long double difference = settings->policy.shows_percentages && column->unit == UNIT_TIME
	                                 ? percentage_of(base, other)
	                                 : (long double)other - (long double)base;
	if (isnan(difference))
		difference = other ? INFINITY : base ? -100 : 0;
	return settings->policy.sorts_by_signed_difference ? difference : fabsl(difference);
}

static int compare_pairs(const void *left, const void *right, void *context)
{
	const struct report *report = context;
	const struct column_choice *columns = &report->columns;

	for (size_t i = 0; i < columns->key_count && columns->keys[i] != BY_NAME; i++) {
		const struct report_column *column =
			report_column_at(columns->table, (size_t)columns->keys[i]);
		long double first = sort_value(report, left, column),
			    second = sort_value(report, right, column);

		if (first != second)
			return equals(column->field.name, "tid") ? COMPARE(first, second)
			                                         : COMPARE(second, first);
	}
	return strcmp(named_row(left)->name, named_row(right)->name);
}

static int check_sources(const struct view *view, struct error *error)
{
	if (knows_sources(view_trace(view)))
		return 0;
	return fail(
		error,
		"--by file: %s does not say where its functions are defined; build with -g, and "
		"record with --srcline",
		trace_path(view_trace(view)));
}

int report_make(struct report *report, struct view *view, struct view *other,
                const struct report_settings *settings, struct error *error)
{
	struct analysis_request request = { .by = settings->by,
		                            .compensates = settings->compensates };
	struct paired_totals *totals = &report->totals;
	const bool merges = is_merged(view_trace(view));

	*report = (struct report){ .settings = settings, .totals.views = { view, other } };
	if (choose_report_columns(&report->columns, settings->by == BY_THREAD, settings->per_call,
	                          settings->fields, settings->sort_keys, error) < 0 ||
	    (settings->by == BY_FILE &&
	     (check_sources(view, error) < 0 || (other && check_sources(other, error) < 0))))
		return -1;
	report->label_width = (int)label_width(view_trace(view));
	if (merges && !other && settings->by != BY_THREAD &&
	    (!settings->fields || *settings->fields == '+'))
		show_spread(&report->columns);
	request_columns(&request, &report->columns);
	FOR_EACH_SHOWN(column, &report->columns)
		report->shows_times |= column->unit == UNIT_TIME;
	report->marks_noise = other && report->shows_times;
	if ((merges && settings->by == BY_MODULE && !other
	             ? merge_module_totals(totals, &request, &report->sample_count, error)
	             : compare_totals(totals, request,
	                              other && (report->shows_times || settings->has_growth_limit),
	                              error)) < 0)
		return -1;
	if (settings->by == BY_MODULE && !other && trace_has_samples(view_trace(view)) &&
	    apply_module_samples(totals, &report->sample_count, error) < 0)
		return -1;
	if (totals->pairs.count)
		qsort_r(totals->pairs.items, totals->pairs.count, sizeof(struct row_pair),
		        compare_pairs, report);
	FOR_EACH(pair, &totals->pairs) {
		report->has_partial_rows |= row_unhooked_after(report, pair) != 0;
		report->has_counted_rows |= row_counted_after(report, pair) != 0;
		report->has_timing_marks |= report_timing(report, pair) != TIMING_MEASURED;
	}
	return 0;
}

void report_free(struct report *report)
{
	free(report->totals.pairs.items);
	*report = (struct report){ 0 };
}

bool report_is_noise(const struct report *report, const struct row_pair *pair)
{
	const struct column_choice *columns = &report->columns;
	bool is_of_self =
		columns->key_count && columns->keys[0] != BY_NAME &&
		report_column_at(columns->table, (size_t)columns->keys[0])->subject == OF_SELF;

	return report->marks_noise && pair_is_noise(&report->totals, pair, is_of_self);
}

enum timing report_timing(const struct report *report, const struct row_pair *pair)
{
	enum timing base = timing_of_shown(&report->columns, &pair->sides[SIDE_BASE]);
	enum timing other = timing_of_shown(&report->columns, &pair->sides[SIDE_OTHER]);

	return MAX(base, other);
}

const char *report_subject(const struct report *report)
{
	static const char *const subjects[] = {
		[BY_FUNCTION] = "Function", [BY_MODULE] = "Module",
		[BY_FILE] = "File",         [BY_DEFINITION] = "Function [Source]",
		[BY_THREAD] = "Task name",
	};

	return subjects[report->settings->by];
}

bool put_row_source(struct buffer *out, const struct report *report, const struct row_pair *pair)
{
	const struct total_row *row = named_row(pair);
	const struct trace *trace = view_trace(report->totals.views[row - pair->sides]);

	return report->settings->by == BY_DEFINITION &&
	       put_source(out, trace_function(trace, row->function));
}

void put_row_name(struct buffer *out, const struct report *report, const struct row_pair *pair)
{
	AUTO_BUFFER struct buffer source = { 0 };

	put_printable(out, named_row(pair)->name, strlen(named_row(pair)->name));
	if (put_row_source(&source, report, pair))
		buffer_printf(out, " [%s]", buffer_text(&source));
}

uint64_t row_unhooked_after(const struct report *report, const struct row_pair *pair)
{
	for (size_t side = 0; side < 2; side++)
		if (pair->sides[side].unhooked_at)
			return unhooked_after(view_trace(report->totals.views[side]),
			                      pair->sides[side].unhooked_at);
	return 0;
}

uint64_t row_counted_after(const struct report *report, const struct row_pair *pair)
{
	for (size_t side = 0; side < 2 && !row_unhooked_after(report, pair); side++)
		if (pair->sides[side].counted_at)
			return unhooked_after(view_trace(report->totals.views[side]),
			                      pair->sides[side].counted_at);
	return 0;
}
