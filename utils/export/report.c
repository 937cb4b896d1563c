#include "export/report.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"
#include "export/report_columns.h"
#include "export/value_text.h"

enum {
	BY_NAME = -1,
	MAX_SORT_KEYS = 32,
	NAME_RULE = 20,
	TASK_NAME_WIDTH = 16,
	DIFFERENCE_WIDTH = 11,
	PERCENTAGE_WIDTH = 9
};

/* A function that one side lacks has a row of zeros there. */
struct line {
	const char *name;
	struct total_row sides[2];
};

struct report {
	struct printer *printer;
	const struct report_settings *settings;
	struct view *views[2];
	struct field_table columns;
	uint32_t chosen;
	int keys[MAX_SORT_KEYS];
	size_t key_count;
	ARRAY(struct line) lines;
};

static bool is_diff(const struct report *report)
{
	return report->views[SIDE_OTHER] != NULL;
}

static int choose_columns(struct report *report, struct error *error)
{
	static const char *const defaults[] = {
		[PER_CALL_NONE] = "total,self,call",
		[PER_CALL_TOTAL] = "total-avg,total-min,total-max,total-stdv",
		[PER_CALL_SELF] = "self-avg,self-min,self-max,self-stdv",
	};
	const struct report_settings *settings = report->settings;

	if (settings->fields && strstr(settings->fields, "cpu"))
		return fail(
			error,
			"-f: tracery does not record which CPU ran a call, so it lacks uftrace's "
			"cpu-count, cpu-mask and cpu-list; leave them out");
	report->columns = report_columns(settings->by_thread);
	parse_fields(report->columns, settings->by_thread ? "all" : defaults[settings->per_call],
	             &report->chosen, error);
	return parse_fields(report->columns, settings->fields, &report->chosen, error);
}

static int choose_sort_keys(struct report *report, struct error *error)
{
	const struct report_settings *settings = report->settings;
	bool is_per_call = settings->per_call != PER_CALL_NONE && !settings->by_thread;
	const char *name = settings->sort_keys ? settings->sort_keys
	                   : is_per_call       ? "avg"
	                                       : "total";
	const char *by_name = settings->by_thread ? "name" : "func";

	for (size_t length; *(name += strspn(name, ", ")) && report->key_count < MAX_SORT_KEYS;
	     name += length) {
		char qualified[32];

		length = strcspn(name, ", ");
		snprintf(qualified, sizeof(qualified), "%s-%.*s",
		         settings->per_call == PER_CALL_SELF ? "self" : "total", (int)length, name);

		int key = find_field(report->columns, name, length);
		if (key < 0)
			key = find_field(report->columns, qualified, strlen(qualified));
		if (key < 0 && (length != strlen(by_name) || !starts_with(name, by_name)))
			return fail_field(report->columns, "-s", name, length, by_name, error);
		report->keys[report->key_count++] = key;
	}
	return 0;
}

static bool needs_spreads(const struct report *report)
{
	uint32_t used = report->chosen;

	for (size_t i = 0; i < report->key_count; i++)
		used |= report->keys[i] == BY_NAME ? 0 : 1U << report->keys[i];
	for (size_t position = 0; position < report->columns.count; position++)
		if ((used >> position & 1) &&
		    report_column_needs_spreads(report_column_at(report->columns, position)))
			return true;
	return false;
}

static int add_side(struct report *report, enum diff_side side, struct string_map *positions,
                    struct error *error)
{
	total_list rows = { 0 };
	int result = report->settings->by_thread
	                     ? total_by_thread(report->views[side], &rows, error)
	                     : total_by_function(report->views[side], needs_spreads(report), &rows,
	                                         error);

	for (size_t i = 0; result == 0 && i < rows.count; i++) {
		const struct total_row *row = &rows.items[i];
		size_t position = side == SIDE_OTHER ? string_map_get(positions, row->name) : 0;

		if (!position &&
		    (!ARRAY_PUSH(&report->lines, (struct line){ .name = row->name }) ||
		     !string_map_set(positions, row->name, position = report->lines.count)))
			result = fail_memory(error);
		else
			report->lines.items[position - 1].sides[side] = *row;
	}
	free(rows.items);
	return result;
}

static uint64_t value_of(const struct report *report, const struct line *line, enum diff_side side,
                         size_t position)
{
	const struct report_column *column = report_column_at(report->columns, position);

	return column->value(column, report->views[side]->trace, &line->sides[side]);
}

static bool shows_percentage(const struct report *report, size_t position)
{
	return report->settings->shows_percentages &&
	       report_column_at(report->columns, position)->unit == UNIT_TIME;
}

/* NAN if one side lacks the function. */
static double percentage_of(uint64_t base, uint64_t other)
{
	return base && other ? ((double)other - (double)base) * 100 / (double)base : NAN;
}

static long double sort_value(const struct report *report, const struct line *line, size_t position)
{
	const struct report_settings *settings = report->settings;

	if (!is_diff(report) || settings->sort_side != SIDE_DIFFERENCE)
		return (long double)value_of(
			report, line, is_diff(report) ? settings->sort_side : SIDE_BASE, position);

	uint64_t base = value_of(report, line, SIDE_BASE, position),
		 other = value_of(report, line, SIDE_OTHER, position);
	long double difference = shows_percentage(report, position)
	                                 ? percentage_of(base, other)
	                                 : (long double)other - (long double)base;
	if (isnan(difference))
		difference = other ? INFINITY : base ? -100 : 0;
	return settings->sorts_by_signed_difference ? difference : fabsl(difference);
}

static int compare_lines(const void *left_line, const void *right_line, void *context)
{
	const struct report *report = context;
	const struct line *left = left_line, *right = right_line;

	for (size_t i = 0; i < report->key_count && report->keys[i] != BY_NAME; i++) {
		size_t position = (size_t)report->keys[i];
		long double first = sort_value(report, left, position),
			    second = sort_value(report, right, position);

		if (first != second)
			return equals(report_column_at(report->columns, position)->field.name,
			              "tid")
			               ? COMPARE(first, second)
			               : COMPARE(second, first);
	}
	return strcmp(left->name, right->name);
}

static void put_number(struct buffer *out, enum column_unit unit, uint64_t value)
{
	if (unit == UNIT_HUNDREDTHS)
		buffer_printf(out, "%" PRIu64 ".%02" PRIu64 "%%", value / 100, value % 100);
	else
		(unit == UNIT_TIMESTAMP ? put_timestamp : put_decimal)(out, value);
}

static void print_value(const struct report *report, const struct report_column *column,
                        uint64_t value, int width)
{
	struct buffer *out = &report->printer->output.text;
	size_t start = out->size;

	if (report->settings->is_csv) {
		put_number(out, column->unit == UNIT_TIME ? UNIT_COUNT : column->unit, value);
	} else if (column->unit == UNIT_TIME && !value) {
		buffer_put_text(
			out,
			is_diff(report)
				? "         -"
				: "  0.000 us"); /* a blank would shift the columns for a script */
	} else if (column->unit == UNIT_TIME) {
		print_duration(report->printer, value);
	} else {
		put_number(out, column->unit, value);
		pad_left(out, start, (size_t)width);
	}
}

static void print_difference(const struct report *report, size_t position, uint64_t base,
                             uint64_t other, int width)
{
	enum column_unit unit = report_column_at(report->columns, position)->unit;
	uint64_t magnitude = MAX(base, other) - MIN(base, other);
	AUTO_BUFFER struct buffer text = { 0 };

	if (shows_percentage(report, position)) {
		double percentage = percentage_of(base, other);

		/* Large ones give up their decimals to stay in the column. */
		buffer_printf(&text, isnan(percentage) ? "N/A" : "%+.*f%%",
		              percentage < 9999 ? 2 : 0, percentage);
	} else if (unit != UNIT_TIME || report->settings->is_csv) {
		buffer_put_byte(&text, other < base ? '-' : '+');
		put_number(&text, unit == UNIT_TIME ? UNIT_COUNT : unit, magnitude);
	} else if (magnitude) {
		buffer_put_byte(&text, ' ');
		put_duration(&text, magnitude);
		if (!text.failed)
			text.data[strspn(buffer_text(&text), " ") - 1] = other < base ? '-' : '+';
	} else {
		buffer_put_text(&text, "0 us");
	}
	pad_left(&text, 0, report->settings->is_csv ? 0 : (size_t)width);
	print_colored(report->printer,
	              !magnitude     ? COLOR_NONE
	              : other > base ? COLOR_RED
	                             : COLOR_BLUE,
	              text.data, text.size);
}

static int difference_width(const struct report *report, size_t position)
{
	const struct report_column *column = report_column_at(report->columns, position);

	if (!report->settings->shows_both_sides)
		return MAX(column->field.width + 1, DIFFERENCE_WIDTH);
	if (shows_percentage(report, position))
		return PERCENTAGE_WIDTH;
	return column->unit == UNIT_TIME ? DIFFERENCE_WIDTH : column->field.width;
}

static const char *separator_of(const struct report *report)
{
	return report->settings->is_csv ? "" : is_diff(report) ? "   " : "  ";
}

static void print_cell(const struct report *report, const struct line *line, size_t position)
{
	const struct report_column *column = report_column_at(report->columns, position);
	struct buffer *out = &report->printer->output.text;
	uint64_t base = value_of(report, line, SIDE_BASE, position);

	buffer_put_text(out, separator_of(report));
	if (!is_diff(report)) {
		print_value(report, column, base, column->field.width);
	} else {
		uint64_t other = value_of(report, line, SIDE_OTHER, position);

		if (report->settings->shows_both_sides) {
			print_value(report, column, base, column->field.width);
			buffer_put_text(out, report->settings->is_csv    ? ","
			                     : column->unit == UNIT_TIME ? "  "
			                                                 : " ");
			print_value(report, column, other, column->field.width);
			buffer_put_text(out, report->settings->is_csv ? ","
			                     : column->unit == UNIT_TIME &&
			                                     !shows_percentage(report, position)
			                             ? "  "
			                             : " ");
		}
		print_difference(report, position, base, other, difference_width(report, position));
	}
	buffer_put_text(out, report->settings->is_csv ? "," : "");
}

static void print_line(const struct report *report, const struct line *line)
{
	enum diff_side side = line->sides[SIDE_BASE].name ? SIDE_BASE : SIDE_OTHER;
	struct buffer *out = &report->printer->output.text;
	AUTO_BUFFER struct buffer name = { 0 };
	AUTO_BUFFER struct buffer source = { 0 };

	for (size_t position = 0; position < report->columns.count; position++)
		if (report->chosen >> position & 1)
			print_cell(report, line, position);
	put_printable(&name, line->name, strlen(line->name));
	if (report->settings->shows_sources &&
	    put_source(&source,
	               &report->views[side]->trace->functions.items[line->sides[side].function]))
		buffer_printf(&name, " [%s]", buffer_text(&source));
	buffer_put_text(out, separator_of(report));
	if (report->settings->is_csv)
		put_csv_cell(out, buffer_text(&name));
	else
		print_untrusted(report->printer, buffer_text(&name),
		                report->settings->by_thread ? -TASK_NAME_WIDTH : 0);
	buffer_put_byte(out, '\n');
}

static int heading_width(const struct report *report, size_t position)
{
	const struct report_column *column = report_column_at(report->columns, position);
	int gaps = column->unit != UNIT_TIME ? 2 : shows_percentage(report, position) ? 3 : 4;

	if (!is_diff(report))
		return column->field.width;
	return difference_width(report, position) +
	       (report->settings->shows_both_sides ? 2 * column->field.width + gaps : 0);
}

static void print_headings(const struct report *report)
{
	const struct report_settings *settings = report->settings;
	struct buffer *out = &report->printer->output.text;
	bool is_wide = is_diff(report) && settings->shows_both_sides;
	AUTO_BUFFER struct buffer rule = { 0 };

	buffer_put_text(out, settings->is_csv ? "#" : "");
	for (size_t position = 0; position < report->columns.count; position++) {
		const char *title = report_column_at(report->columns, position)->field.title;
		int width = heading_width(report, position);

		if (!(report->chosen >> position & 1))
			continue;
		if (settings->is_csv && is_wide)
			buffer_printf(out, "%s (base),%s (other),%s (diff),", title, title, title);
		else if (settings->is_csv)
			buffer_printf(out, "%s,", title);
		else
			buffer_printf(out, "%s%*s%s", separator_of(report),
			              width - (is_wide ? (int)strlen(" (diff)") : 0), title,
			              is_wide ? " (diff)" : "");
		buffer_put_text(&rule, separator_of(report));
		buffer_fill(&rule, '=', (size_t)width);
	}
	buffer_printf(out, "%s%s%s\n", separator_of(report),
	              settings->by_thread ? "Task name" : "Function",
	              settings->shows_sources ? " [Source]" : "");
	buffer_put_text(&rule, separator_of(report));
	buffer_fill(&rule, '=', NAME_RULE);
	if (!settings->is_csv)
		buffer_printf(out, "%s\n", buffer_text(&rule));
}

static void print_diff_title(const struct report *report)
{
	struct buffer *out = &report->printer->output.text;

	buffer_put_text(out, "#\n# tracery diff\n");
	for (enum diff_side side = SIDE_BASE; side <= SIDE_OTHER; side++) {
		const struct trace *trace = report->views[side]->trace;

		buffer_put_text(out, side == SIDE_BASE ? "#  [0] base: " : "#  [1] diff: ");
		print_untrusted(report->printer, trace->path, 0);
		buffer_put_text(out, "\t(from ");
		print_untrusted(report->printer, trace_info(trace, "cmdline"), 0);
		buffer_put_text(out, ")\n");
	}
	buffer_put_text(out, "#\n");
}

int print_report(struct printer *printer, struct view *view, struct view *other,
                 const struct report_settings *settings, struct error *error)
{
	struct report report = { .printer = printer,
		                 .settings = settings,
		                 .views = { view, other } };
	struct string_map positions = { 0 };
	bool is_fine = choose_columns(&report, error) == 0 &&
	               choose_sort_keys(&report, error) == 0 &&
	               add_side(&report, SIDE_BASE, &positions, error) == 0 &&
	               (!other || add_side(&report, SIDE_OTHER, &positions, error) == 0);

	if (is_fine) {
		if (report.lines.count)
			qsort_r(report.lines.items, report.lines.count, sizeof(struct line),
			        compare_lines, &report);
		if (other && !settings->is_csv)
			print_diff_title(&report);
		if (report.chosen)
			print_headings(&report);
		for (size_t i = 0; i < report.lines.count && output_continues(&printer->output);
		     i++)
			print_line(&report, &report.lines.items[i]);
	}
	string_map_free(&positions);
	free(report.lines.items);
	return is_fine ? 0 : -1;
}
