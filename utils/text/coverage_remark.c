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

/* Each returns the name under which a function hides its callees, or NULL if it hides none. */
static const char *hookless_library_of(const struct trace_function *function)
{
	return function->kind == KIND_LIBRARY_CALL && function->library && *function->library &&
	                       !is_runtime_library(function->library)
	               ? function->library
	               : NULL;
}

/* Of library calls, only those in Python have a file. That of an import is "<frozen ...>". */
static const char *python_library_call(const struct trace_function *function)
{
	return function->kind == KIND_LIBRARY_CALL && function->source && *function->source &&
	                       *function->source != '<'
	               ? function->name
	               : NULL;
}

static void remark_on_hidden_time(struct buffer *remarks, const struct report *report,
                                  const char *(*hider_of)(const struct trace_function *function),
                                  const char *hiders, const char *cure)
{
	const struct trace *trace = view_trace(report->totals.views[SIDE_BASE]);
	uint64_t working = 0, hidden = 0, longest = 0;
	const char *example = "";

	FOR_EACH(pair, &report->totals.pairs) {
		const struct total_row *row = &pair->sides[SIDE_BASE];
		const struct trace_function *function = trace_function(trace, row->function);

		if (!row->name || !has_trait(function, TRAIT_HOOKED))
			continue;

		const char *hider = hider_of(function);
		working += row->statistics.self;
		if (!hider)
			continue;
		hidden += row->statistics.self;
		example = row->statistics.self > longest ? hider : example;
		longest = MAX(longest, row->statistics.self);
	}
	if (hidden < NOTABLE_TIME || (double)hidden < (double)working * NOTABLE_SHARE)
		return;
	buffer_printf(remarks, "%.0f%% of this time is inside %s, such as ",
	              100 * (double)hidden / (double)working, hiders);
	put_printable(remarks, example, strlen(example));
	buffer_printf(remarks, "; to see their functions, record with %s\n", cure);
}

void remark_on_hookless_libraries(struct buffer *remarks, const struct report *report)
{
	enum grouping_kind by = report->settings->by;

	if (!report->shows_times || (by != BY_FUNCTION && by != BY_DEFINITION))
		return;
	remark_on_hidden_time(remarks, report, hookless_library_of, "libraries without hooks",
	                      HOOK_EVERYTHING);
	if (*trace_info(view_trace(report->totals.views[SIDE_BASE]), PYTHON_LIBRARIES_FACT))
		remark_on_hidden_time(remarks, report, python_library_call, "Python's libraries",
		                      "-l");
}
