#include "text/members.h"

#include "analysis/trace_facts.h"
#include "base/text.h"
#include "base/units.h"

/* A member stands out if it exceeds the mean by this part of that mean, and of the mean run. */
#define NOTABLE_EXCESS 0.2
#define NOTABLE_SHARE 0.05

void print_members(struct printer *printer, const struct trace *trace)
{
	const int width = (int)MAX(label_width(trace), strlen("TRACE"));
	struct buffer *out = &printer->output.text;

	buffer_printf(out, "# %-*s  %10s  %10s  %7s  %12s  %-16s  PROGRAM\n", width, "TRACE",
	              "START", "LENGTH", "THREADS", "CALLS", "HOST");
	FOR_EACH(member, trace_members(trace)) {
		const struct trace *own = member->trace;
		const struct trace_times times = trace_times(own);

		buffer_put_text(out, "  ");
		print_untrusted(printer, member->label, -width);
		buffer_put_text(out, "  ");
		print_duration(printer, time_into(trace, merged_time(member, times.first)));
		buffer_put_text(out, "  ");
		print_duration(printer, times.last - times.first);
		buffer_printf(out, "  %7zu  %12ju  ", trace_tasks(own)->count,
		              (uintmax_t)trace_counts(own).all);
		print_untrusted(printer, trace_info(own, "hostname"), -16);
		buffer_put_text(out, "  ");
		print_untrusted(printer, traced_program(own), 0);
		if (*trace_info(own, "exit status")) {
			buffer_put_text(out, ", ");
			print_untrusted(printer, trace_info(own, "exit status"), 0);
		}
		buffer_put_byte(out, '\n');
		output_continues(&printer->output);
	}
}

static uint64_t excess_of(const struct total_row *row)
{
	return row->spreads[true].max - row->spreads[true].mean;
}

/* The others wait for the slow one, so the time blocked would point at them. */
static const struct total_row *most_uneven_row(const struct report *report)
{
	const struct total_row *found = NULL;

	FOR_EACH(pair, &report->totals.pairs) {
		const struct total_row *row = &pair->sides[SIDE_BASE];

		if (!has_trait(view_function(report->totals.views[SIDE_BASE], row->function),
		               TRAIT_OFF_CPU) &&
		    (!found || excess_of(row) > excess_of(found)))
			found = row;
	}
	return found;
}

static void remark_on_excess(struct buffer *remarks, const struct total_row *row, size_t count)
{
	const struct spread *spread = &row->spreads[true];

	if ((double)excess_of(row) <=
	    MAX((double)spread->mean * NOTABLE_EXCESS,
	        (double)row->working_time / (double)count * NOTABLE_SHARE))
		return;
	buffer_printf(remarks, "; %s stands out with ", spread->slowest);
	put_short_duration(remarks, spread->max);
	buffer_put_text(remarks, " of self time in ");
	put_printable(remarks, row->name, strlen(row->name));
	buffer_put_text(remarks, ", where the mean is ");
	put_short_duration(remarks, spread->mean);
}

static size_t count_of(const struct view *view)
{
	return MAX(trace_members(view_trace(view))->count, 1);
}

void remark_on_unlike_members(struct buffer *remarks, struct view *const views[2])
{
	const size_t count = count_of(views[SIDE_BASE]);

	if (views[SIDE_OTHER] && count != count_of(views[SIDE_OTHER]))
		buffer_printf(remarks, "this compares the sum of %zu trace%s with that of %zu\n",
		              count, count == 1 ? "" : "s", count_of(views[SIDE_OTHER]));
}

void remark_on_members(struct buffer *remarks, const struct report *report)
{
	struct view *const *views = report->totals.views;
	const size_t count = count_of(views[SIDE_BASE]);

	if (report_is_diff(report)) {
		remark_on_unlike_members(remarks, views);
		return;
	}
	if (count == 1 || report->settings->by == BY_THREAD ||
	    view_settings(views[SIDE_BASE])->tid_count)
		return;

	const struct total_row *row = report->shows_times ? most_uneven_row(report) : NULL;
	buffer_printf(remarks, "these are the sums of %zu traces", count);
	if (row)
		remark_on_excess(remarks, row, count);
	buffer_put_byte(remarks, '\n');
}

void remark_on_alignment(struct buffer *remarks, const struct trace *trace)
{
	static const char *const reasons[] = {
		"does not say when it was recorded, so it is put at the start",
		"is from an older recorder, so it is aligned only to the second, and by its local "
		"time"
	};
	bool is_said[COUNT_OF(reasons)] = { false };

	FOR_EACH(member, trace_members(trace)) {
		const bool reason = has_date(member->trace);

		if (*trace_info(member->trace, WALL_CLOCK_FACT) || is_said[reason])
			continue;
		buffer_printf(remarks, "%s %s\n", member->label, reasons[reason]);
		is_said[reason] = true;
	}
}
