#include "text/report_remarks.h"

#include "analysis/trace_facts.h"
#include "base/text.h"
#include "text/coverage_remark.h"
#include "text/hook_remark.h"
#include "text/members.h"
#include "text/sample_remark.h"
#include "text/timing.h"

void remark_on_report(struct buffer *remarks, const struct report *report)
{
	remark_on_members(remarks, report);
	remark_on_hook_cost(remarks, report);
	remark_on_samples(remarks, report);
	remark_on_hookless_libraries(remarks, report);
}

static void put_path(struct buffer *out, const struct trace *trace)
{
	put_printable(out, trace_path(trace), strlen(trace_path(trace)));
}

void remark_on_both_estimates(struct buffer *remarks, struct view *const views[2],
                              const char *fields)
{
	for (size_t side = 0; side < 2 && views[side]; side++) {
		const struct trace *trace = view_trace(views[side]);

		if (views[SIDE_OTHER] && has_estimates(trace)) {
			buffer_put_text(remarks, "in ");
			put_path(remarks, trace);
			buffer_put_text(remarks, ", ");
		}
		remark_on_estimates(remarks, trace, fields);
	}
}

void remark_on_unlike_switches(struct buffer *remarks, struct view *const views[2])
{
	const struct trace *base = view_trace(views[0]), *other = view_trace(views[1]);

	if (has_context_switches(base) == has_context_switches(other) ||
	    view_settings(views[0])->hidden.anywhere & kind_bit(KIND_BLOCKED))
		return;
	put_path(remarks, has_context_switches(base) ? other : base);
	buffer_put_text(remarks, " has no context switches, so its waits count as self time; add "
	                         "--no-sched to compare like with like\n");
}

void remark_on_unlike_timing(struct buffer *remarks, struct view *const views[2])
{
	for (size_t side = 0; side < 2; side++) {
		struct call_counts own = trace_counts(view_trace(views[side])),
				   others = trace_counts(view_trace(views[!side]));

		/* A short run is timed throughout, but so is the start of a long one. */
		if (own.untimed || !others.untimed || own.all <= 2 * (others.all - others.untimed))
			continue;
		buffer_put_text(remarks, "all calls in ");
		put_path(remarks, view_trace(views[side]));
		buffer_put_text(remarks, " are timed, so its times hold more of the hooks' cost; "
		                         "record both with --exact to compare like with like\n");
	}
}
