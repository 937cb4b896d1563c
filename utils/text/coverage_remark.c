#include "text/coverage_remark.h"

#include "base/text.h"
#include "base/units.h"
#include "read/coverage.h"
#include "symbols/runtimes.h"
#include "text/named_function.h"

#define NOTABLE_SHARE 0.25
#define NOTABLE_TIME (10 * MILLISECOND)

void remark_on_untraced_callers(struct buffer *remarks, struct view *view, const char *name)
{
	const struct trace *trace = view_trace(view);
	uint32_t wanted = name ? function_named(view, name, &(struct error){ 0 }) : 0;

	for (uint32_t id = 1; wanted && id < trace_functions(trace)->count; id++) {
		const struct trace_function *function = trace_function(trace, id);
		const char *callers = function->kind == KIND_LIBRARY_CALL && function->name &&
		                                      namesake_of(view_names(view), id) == wanted
		                              ? untraced_callers_of(trace, function->name)
		                              : "";

		if (!*callers)
			continue;
		buffer_printf(remarks, "this lacks the calls of %s that come from ",
		              view_name(view, wanted));
		put_printable(remarks, callers, strlen(callers));
		buffer_put_text(remarks, ", or go through function pointers; to get them all, "
		                         "record with " HOOK_EVERYTHING "\n");
		return;
	}
}

void remark_on_hookless_libraries(struct buffer *remarks, const struct report *report)
{
	const struct trace *trace = view_trace(report->totals.views[SIDE_BASE]);
	enum grouping_kind by = report->settings->by;
	uint64_t working = 0, hidden = 0, longest = 0;
	const char *library = "";

	if (!report->shows_times || (by != BY_FUNCTION && by != BY_DEFINITION))
		return;
	FOR_EACH(pair, &report->totals.pairs) {
		const struct total_row *row = &pair->sides[SIDE_BASE];
		const struct trace_function *function = trace_function(trace, row->function);

		if (!row->name || !has_trait(function, TRAIT_HOOKED))
			continue;
		working += row->statistics.self;
		if (function->kind != KIND_LIBRARY_CALL || !function->library ||
		    !*function->library || is_runtime_library(function->library))
			continue;
		hidden += row->statistics.self;
		library = row->statistics.self > longest ? function->library : library;
		longest = MAX(longest, row->statistics.self);
	}
	if (hidden < NOTABLE_TIME || (double)hidden < (double)working * NOTABLE_SHARE)
		return;
	buffer_printf(remarks, "%.0f%% of this time is inside libraries without hooks, such as ",
	              100 * (double)hidden / (double)working);
	put_printable(remarks, library, strlen(library));
	buffer_put_text(remarks, "; to see their functions, record with " HOOK_EVERYTHING "\n");
}
