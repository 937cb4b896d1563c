/* A report for programs, as CSV or JSON. Times are in nanoseconds. */
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "text/json.h"
#include "text/report.h"
#include "text/timing.h"

static bool has_both_sides(const struct report *report)
{
	return report_is_diff(report) && report->settings->policy.shows_both_sides;
}

static bool has_noise_column(const struct report *report)
{
	return report->marks_noise && report->settings->policy.shows_noise;
}

static void put_csv_headings(struct buffer *out, const struct report *report)
{
	buffer_put_byte(out, '#');
	FOR_EACH_SHOWN(column, &report->columns) {
		const char *title = column->field.title;

		if (has_both_sides(report))
			buffer_printf(out, "%s (base),%s (other),%s (diff),", title, title, title);
		else
			buffer_printf(out, "%s,", title);
	}
	buffer_printf(out, "%s%s%s%s%s\n", has_noise_column(report) ? "Noise," : "",
	              report->has_timing_marks ? "Timing," : "",
	              report->has_partial_rows ? "Partial (unhooked after)," : "",
	              report->has_counted_rows ? "Only counted after," : "",
	              report_subject(report));
}

static void put_csv_cells(struct buffer *out, const struct report *report,
                          const struct row_pair *pair, const struct report_column *column)
{
	size_t sides = has_both_sides(report) ? 2 : !report_is_diff(report);

	for (enum diff_side side = SIDE_BASE; side < sides; side++) {
		AUTO_BUFFER struct buffer cell = { 0 };

		if (!lacks_value(column, &pair->sides[side]))
			put_report_value(&cell, column, &pair->sides[side]);
		put_csv_cell(out, buffer_text(&cell));
		buffer_put_byte(out, ',');
	}
	if (report_is_diff(report)) {
		put_difference(out, &report->settings->policy, column->unit,
		               (uint64_t[]){ report_value(pair, SIDE_BASE, column),
		                             report_value(pair, SIDE_OTHER, column) },
		               true);
		buffer_put_byte(out, ',');
	}
}

static void put_csv_row(struct buffer *out, const struct report *report,
                        const struct row_pair *pair)
{
	AUTO_BUFFER struct buffer name = { 0 };

	FOR_EACH_SHOWN(column, &report->columns)
		put_csv_cells(out, report, pair, column);
	if (has_noise_column(report))
		buffer_put_text(out, report_is_noise(report, pair) ? "yes," : "no,");
	if (report->has_timing_marks)
		buffer_printf(out, "%s,", timing_name(report_timing(report, pair)));
	if (report->has_partial_rows)
		buffer_printf(out, "%.0" PRIu64 ",", row_unhooked_after(report, pair));
	if (report->has_counted_rows)
		buffer_printf(out, "%.0" PRIu64 ",", row_counted_after(report, pair));
	put_row_name(&name, report, pair);
	put_csv_cell(out, buffer_text(&name));
	buffer_put_byte(out, '\n');
}

void print_report_csv(struct printer *printer, const struct report *report)
{
	if (report->columns.shown)
		put_csv_headings(&printer->output.text, report);
	FOR_EACH(pair, &report->totals.pairs)
		if (output_continues(&printer->output))
			put_csv_row(&printer->output.text, report, pair);
}

static void put_json_number(struct buffer *out, enum column_unit unit, uint64_t value)
{
	if (unit == UNIT_HUNDREDTHS)
		buffer_printf(out, "%" PRIu64 ".%02" PRIu64, value / 100, value % 100);
	else
		put_decimal(out, value);
}

static void put_json_side(struct buffer *out, const struct row_pair *pair, enum diff_side side,
                          const struct report_column *column)
{
	if (!pair->sides[side].name || lacks_value(column, &pair->sides[side])) {
		buffer_put_text(out, "null");
	} else if (is_text_column(column)) {
		AUTO_BUFFER struct buffer text = { 0 };

		put_report_value(&text, column, &pair->sides[side]);
		put_json_text(out, buffer_text(&text));
	} else {
		put_json_number(out, column->unit, report_value(pair, side, column));
	}
}

static void put_json_difference(struct buffer *out, const struct row_pair *pair,
                                const struct report_column *column)
{
	uint64_t base = report_value(pair, SIDE_BASE, column),
		 other = report_value(pair, SIDE_OTHER, column);
	double percentage = percentage_of(base, other);

	buffer_put_text(out, "{\"base\": ");
	put_json_side(out, pair, SIDE_BASE, column);
	buffer_put_text(out, ", \"other\": ");
	put_json_side(out, pair, SIDE_OTHER, column);
	buffer_put_text(out, other < base ? ", \"diff\": -" : ", \"diff\": ");
	put_json_number(out, column->unit, MAX(base, other) - MIN(base, other));
	buffer_printf(out, isnan(percentage) ? ", \"percent\": null}" : ", \"percent\": %.2f}",
	              percentage);
}

static void put_json_row(struct buffer *out, const struct report *report,
                         const struct row_pair *pair)
{
	AUTO_BUFFER struct buffer source = { 0 };
	uint64_t unhooked_after = row_unhooked_after(report, pair);

	buffer_put_text(out, "{\"name\": ");
	put_json_text(out, named_row(pair)->name);
	if (put_row_source(&source, report, pair)) {
		buffer_put_text(out, ", \"source\": ");
		put_json_text(out, buffer_text(&source));
	}
	FOR_EACH_SHOWN(column, &report->columns) {
		buffer_printf(out, ", \"%s\": ", column->field.name);
		if (report_is_diff(report))
			put_json_difference(out, pair, column);
		else
			put_json_side(out, pair, SIDE_BASE, column);
	}
	if (report->marks_noise)
		buffer_printf(out, ", \"noise\": %s",
		              report_is_noise(report, pair) ? "true" : "false");
	if (report->has_timing_marks)
		buffer_printf(out, ", \"timing\": \"%s\"",
		              timing_name(report_timing(report, pair)));
	if (unhooked_after)
		buffer_printf(out, ", \"partial\": true, \"unhooked-after\": %" PRIu64,
		              unhooked_after);
	if (row_counted_after(report, pair))
		buffer_printf(out, ", \"counted-after\": %" PRIu64,
		              row_counted_after(report, pair));
	buffer_put_byte(out, '}');
}

void print_report_json(struct printer *printer, const struct report *report)
{
	struct buffer *out = &printer->output.text;

	buffer_put_byte(out, '[');
	FOR_EACH(pair, &report->totals.pairs) {
		if (!output_continues(&printer->output))
			break;
		buffer_put_text(out, pair == report->totals.pairs.items ? "\n" : ",\n");
		put_json_row(out, report, pair);
	}
	buffer_put_text(out, "\n]\n");
}
