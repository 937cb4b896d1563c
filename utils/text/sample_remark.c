#include "text/sample_remark.h"

#include "analysis/module_samples.h"
#include "base/text.h"
#include "base/units.h"
#include "read/samples.h"

#define BY_CALLS "so the time of code without hooks counts for its caller's module\n"

static bool has_samples(const struct trace *trace)
{
	FOR_EACH(member, trace_members(trace))
		if (trace_has_samples(member->trace))
			return true;
	return trace_has_samples(trace);
}

static void remark_on_unrecorded_calls(struct buffer *remarks, const struct view *view)
{
	const struct trace *trace = view_trace(view);
	const char *fact = trace_info(trace, SAMPLES_FACT);

	if (!trace_unhooked(trace, true)->count)
		return;
	if (view_traits(view).selects_calls) {
		buffer_put_text(remarks,
		                "filters cannot select calls that were only counted or unhooked, "
		                "so those are missing, and their time counts for their callers\n");
	} else if (has_samples(trace)) {
		buffer_put_text(remarks,
		                "the times of functions that were only counted or unhooked are "
		                "estimates from samples, and their total times lack what they "
		                "called from then on\n");
	} else {
		buffer_put_text(remarks,
		                "the later time of functions that were only counted or unhooked "
		                "counts for their callers, since the trace has no samples");
		if (*fact && !equals(fact, "yes")) {
			buffer_put_text(remarks, ": ");
			put_printable(remarks, fact, strlen(fact));
		}
		buffer_put_byte(remarks, '\n');
	}
}

void remark_on_samples(struct buffer *remarks, const struct report *report)
{
	const struct trace *trace = view_trace(report->totals.views[SIDE_BASE]);

	if (report->has_counted_rows || report->has_partial_rows) {
		const struct view *other = report->totals.views[SIDE_OTHER];
		bool is_of_other = other && trace_unhooked(view_trace(other), true)->count &&
		                   (!trace_unhooked(trace, true)->count || has_samples(trace));

		remark_on_unrecorded_calls(remarks, report->totals.views[is_of_other]);
	}
	if (report->settings->by != BY_MODULE || !report->shows_times || !has_samples(trace))
		return;
	if (report_is_diff(report)) {
		buffer_put_text(remarks, "--diff compares calls and not samples, " BY_CALLS);
	} else if (report->sample_count < ENOUGH_SAMPLES) {
		buffer_put_text(remarks, "there are too few samples to go by, " BY_CALLS);
	} else {
		buffer_put_text(remarks, "the modules' self times come from ");
		put_grouped(remarks, report->sample_count);
		buffer_put_text(remarks,
		                " samples, and leave out the time in the hooks and in the kernel");
		if (equals(trace_info(trace, SAMPLES_FACT), SOME_SAMPLES_LOST))
			buffer_put_text(remarks, "; " SOME_SAMPLES_LOST);
		buffer_put_byte(remarks, '\n');
	}
}
