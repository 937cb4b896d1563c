#include "text/sample_remark.h"

#include "analysis/module_samples.h"
#include "base/units.h"
#include "read/samples.h"

#define BY_CALLS "so the time of code without hooks counts for its caller's module\n"

void remark_on_samples(struct buffer *remarks, const struct report *report)
{
	const struct trace *trace = view_trace(report->totals.views[SIDE_BASE]);

	if (report->settings->by != BY_MODULE || !report->shows_times || !trace_has_samples(trace))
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
