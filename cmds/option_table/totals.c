#include "rows.h"

PARSER(per_call)
{
	if (options->report.per_call != PER_CALL_NONE && options->report.per_call != row->lowest)
		return fail(error, "choose one of --avg-total and --avg-self");
	options->report.per_call = (enum per_call)row->lowest;
	return 0;
}

PARSER(diff_policy)
{
	struct report_settings *report = &options->report;
	char *rest = pool_string(&options->pool, value);

	for (const char *word; (word = strsep(&rest, ","));) {
		bool is_on = !starts_with(word, "no-");

		word += is_on ? 0 : strlen("no-");
		if (equals(word, "abs"))
			report->sorts_by_signed_difference = !is_on;
		else if (equals(word, "percent"))
			report->shows_percentages = is_on;
		else if (equals(word, "full") || equals(word, "compact"))
			report->shows_both_sides = is_on == equals(word, "full");
		else
			return fail(error, "choose from abs, percent, full and compact, each with "
			                   "or without no-");
	}
	return 0;
}

/* clang-format off */
static const struct option_row rows[] = {
	{ "sort", 's', "KEY,...", REPORT | TUI, take_list, "Sort by these columns, or by func (total)", AT(report.sort_keys) },
	{ "avg-total", 0, NULL, REPORT, per_call, "Show the average, shortest and longest total time", .lowest = PER_CALL_TOTAL },
	{ "avg-self", 0, NULL, REPORT, per_call, "The same for self time", .lowest = PER_CALL_SELF },
	{ "diff", 0, "DIR", REPORT | GRAPH | DUMP, take_text, "Show how the trace in DIR differs: DIR's less this one's", AT(other_directory) },
	{ "diff-policy", 0, "POLICY,...", REPORT, diff_policy, "percent; full, to show both sides; no-abs, to sort with the sign", .offset = 0 },
	{ "sort-column", 0, "0|1|2", REPORT, take_choice, "Sort a diff by this trace, the other, or the difference (2)", AT(report.sort_side) },
};
/* clang-format on */

SECTION(totals, "Totals and differences");
