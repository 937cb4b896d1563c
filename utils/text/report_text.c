#include "base/units.h"
#include "text/partial_mark.h"
#include "text/report.h"
#include "text/timing.h"

enum {
	NAME_RULE = 20,
	TASK_NAME_WIDTH = 16,
};

static const char *separator_of(const struct report *report)
{
	return report_is_diff(report) ? "   " : "  ";
}

static int width_of(const struct report *report, const struct report_column *column)
{
	return MAX(column->field.width, column->unit == UNIT_TRACE ? report->label_width : 0);
}

static void print_headings(struct printer *printer, const struct report *report)
{
	const struct diff_policy *policy = &report->settings->policy;
	const char *suffix = report_is_diff(report) && policy->shows_both_sides ? " (diff)" : "";
	struct buffer *out = &printer->output.text;
	AUTO_BUFFER struct buffer rule = { 0 };

	FOR_EACH_SHOWN(column, &report->columns) {
		int width = report_is_diff(report) ? difference_cell_width(policy, column->unit,
		                                                           column->field.width)
		                                   : width_of(report, column);

		buffer_printf(out, "%s%*s%s", separator_of(report), width - (int)strlen(suffix),
		              column->field.title, suffix);
		buffer_put_text(&rule, separator_of(report));
		buffer_fill(&rule, '=', (size_t)width);
	}
	buffer_put_text(&rule, separator_of(report));
	buffer_fill(&rule, '=', NAME_RULE);
	buffer_printf(out, "%s%s\n%s\n", separator_of(report), report_subject(report),
	              buffer_text(&rule));
}

static void print_cell(struct printer *printer, const struct report *report,
                       const struct row_pair *pair, const struct report_column *column)
{
	struct buffer *out = &printer->output.text;
	uint64_t value = report_value(pair, SIDE_BASE, column);
	size_t start = out->size;

	if (report_is_diff(report)) {
		print_difference(printer, &report->settings->policy, column->unit,
		                 column->field.width,
		                 (uint64_t[]){ value, report_value(pair, SIDE_OTHER, column) });
	} else if (lacks_value(column, &pair->sides[SIDE_BASE])) {
		buffer_printf(out, "%*s", column->field.width, "-");
	} else if (column->unit == UNIT_TRACE) {
		print_untrusted(printer,
		                slowest_of(&pair->sides->spreads[column->subject == OF_SELF]),
		                width_of(report, column));
	} else if (column->unit != UNIT_TIME) {
		put_report_value(out, column, &pair->sides[SIDE_BASE]);
		pad_left(out, start, (size_t)column->field.width);
	} else {
		print_time_cell(printer, value);
	}
}

/* A script gets as many words in each row: it must ask for the mark, and gets one in every row. */
static const char *noise_mark(const struct printer *printer, const struct report *report,
                              const struct row_pair *pair)
{
	bool is_column = report->marks_noise && report->settings->policy.shows_noise;

	if ((is_column || printer->is_for_people) && report_is_noise(report, pair))
		return " " NOISE_MARK " ";
	return is_column ? " ! " : separator_of(report);
}

static void print_row(struct printer *printer, const struct report *report,
                      const struct row_pair *pair)
{
	struct buffer *out = &printer->output.text;
	AUTO_BUFFER struct buffer name = { 0 };

	FOR_EACH_SHOWN(column, &report->columns) {
		buffer_put_text(out, separator_of(report));
		print_cell(printer, report, pair, column);
	}
	buffer_put_text(out, noise_mark(printer, report, pair));
	put_row_name(&name, report, pair);
	put_timing_mark(&name, report_timing(report, pair));
	put_partial_mark(&name, row_unhooked_after(report, pair));
	put_time_mark(&name, "only counted", row_counted_after(report, pair));
	print_untrusted(printer, buffer_text(&name),
	                report->settings->by == BY_THREAD ? -TASK_NAME_WIDTH : 0);
	buffer_put_byte(out, '\n');
}

void print_report_text(struct printer *printer, const struct report *report)
{
	bool has_noise = false;

	FOR_EACH(pair, &report->totals.pairs)
		has_noise = has_noise || strstr(noise_mark(printer, report, pair), NOISE_MARK);
	if (report_is_diff(report))
		print_diff_title(printer, report->totals.views, has_noise);
	if (report->columns.shown)
		print_headings(printer, report);
	FOR_EACH(pair, &report->totals.pairs)
		if (output_continues(&printer->output))
			print_row(printer, report, pair);
}
