#include "text/hook_remark.h"

#include "analysis/hook_cost.h"
#include "analysis/trace_facts.h"
#include "base/text.h"
#include "base/units.h"

#define TOLERABLE_SHARE 0.2 /* of the run, for the hooks */
#define CULPRIT_SHARE 0.02  /* of all calls */

enum {
	MAX_CULPRITS = 10
};

struct burden {
	const struct trace *trace;
	double call_cost, run_time;
	uint64_t calls;
	const struct total_row *busiest[MAX_CULPRITS + 1]; /* most calls first; the last is spare */
	size_t count;
};

/* An ordered function has timed calls too, from its first moments. That needs no cure. */
static uint64_t timed_calls(const struct total_row *row)
{
	const struct statistics *all = &row->statistics;

	return all->totals.estimates > all->calls / 2 ? 0 : all->calls - all->totals.estimates;
}

static void rank(struct burden *burden, const struct total_row *row)
{
	size_t at = burden->count;

	for (; at && timed_calls(burden->busiest[at - 1]) < timed_calls(row); at--)
		burden->busiest[at] = burden->busiest[at - 1];
	burden->busiest[at] = row;
	burden->count = MIN(burden->count + 1, MAX_CULPRITS);
}

/*
 * The run is as long as it would have taken with the machine to itself, or as long as all its
 * threads worked, if that is more.
 */
static void weigh(struct burden *burden, const struct paired_totals *totals)
{
	const struct trace *trace = burden->trace;
	uint64_t working = 0, elapsed = 0, preempted = 0;

	FOR_EACH(pair, &totals->pairs) {
		const struct total_row *row = &pair->sides[SIDE_BASE];
		const struct trace_function *function = trace_function(trace, row->function);

		elapsed = MIN(row->run_time, trace_times(trace).last - trace_times(trace).first);
		preempted += function->kind == KIND_PREEMPTED ? row->statistics.self : 0;
		if (!has_trait(function, TRAIT_HOOKED))
			continue;
		working += row->statistics.self;
		burden->calls += timed_calls(row);
		rank(burden, row);
	}
	burden->run_time = (double)MAX(working, elapsed - MIN(preempted, elapsed));
}

/* Keeps as many as must go for the rest to be tolerable. Returns their calls. */
static uint64_t choose_culprits(struct burden *burden)
{
	uint64_t calls = timed_calls(burden->busiest[0]);
	size_t count = 1;

	for (; count < burden->count; count++) {
		double saved = (double)calls * burden->call_cost;
		uint64_t more = timed_calls(burden->busiest[count]);

		if ((double)burden->calls * burden->call_cost - saved <=
		            (burden->run_time - saved) * TOLERABLE_SHARE ||
		    (double)more < (double)burden->calls * CULPRIT_SHARE)
			break;
		calls += more;
	}
	burden->count = count;
	return calls;
}

static void put_option(struct buffer *out, const struct trace *trace, uint32_t id)
{
	const struct trace_function *function = trace_function(trace, id);
	const char *module = trace_module_name(trace, id);
	bool is_code = has_trait(function, TRAIT_CODE);
	AUTO_BUFFER struct buffer pattern = { 0 };

	put_traced_name(&pattern, function, DEMANGLE_SIMPLE);
	if (is_code && !equals(module, traced_program(trace)))
		buffer_printf(&pattern, "@%s", module);
	buffer_put_text(out, is_code ? " -U " : " -N ");
	put_shell_quoted(out, buffer_text(&pattern));
}

static void put_advice(struct buffer *out, struct burden *burden)
{
	bool has_library_calls = false;

	buffer_printf(out, "%.0f%% of those calls are of ",
	              (double)choose_culprits(burden) * 100 / (double)burden->calls);
	for (size_t i = 0; i < burden->count; i++)
		buffer_printf(out, "%s%s", i ? ", " : "", burden->busiest[i]->name);
	buffer_put_text(out, "; to leave them out, add to record's options:");
	for (size_t i = 0; i < burden->count; i++) {
		uint32_t function = burden->busiest[i]->function;

		if (trace_function(burden->trace, function)->kind == KIND_LIBRARY_CALL)
			has_library_calls = true;
		else
			put_option(out, burden->trace, function);
	}
	buffer_put_text(out, has_library_calls ? " --no-libcall\n" : "\n");
}

void remark_on_hook_cost(struct buffer *remarks, const struct report *report)
{
	const struct report_settings *settings = report->settings;
	struct burden burden = { .trace = view_trace(report->totals.views[SIDE_BASE]) };
	struct call_cost cost = trace_run(burden.trace)->hook_cost;
	bool has_untimed = trace_counts(burden.trace).untimed;

	if ((settings->compensates && !has_untimed) || report_is_diff(report) ||
	    !report->shows_times ||
	    (settings->by != BY_FUNCTION && settings->by != BY_DEFINITION) ||
	    !trace_run(burden.trace)->has_hook_cost)
		return;
	burden.call_cost = cost.inside + cost.outside;
	weigh(&burden, &report->totals);

	double total = (double)burden.calls * burden.call_cost;
	if (total <= burden.run_time * TOLERABLE_SHARE)
		return;
	buffer_printf(remarks, "the hooks took about %.0f%% of %s (",
	              total < burden.run_time ? total * 100 / burden.run_time : 100,
	              view_traits(report->totals.views[SIDE_BASE]).has_rules ? "the time shown"
	                                                                     : "this run");
	put_grouped(remarks, burden.calls);
	buffer_printf(remarks,
	              " %scalls at %.0f ns), so short functions and their callers look slower than "
	              "they are%s\n",
	              has_untimed ? "timed " : "", burden.call_cost,
	              has_untimed ? "" : "; --compensate subtracts it");
	put_advice(remarks, &burden);
}
