#include "../../line_questions.h"
#include "../../questions.h"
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
	struct diff_policy *policy = &options->report.policy;
	char *rest = pool_string(&options->pool, value);

	for (const char *word; (word = strsep(&rest, ","));) {
		bool is_on = !starts_with(word, "no-");

		word += is_on ? 0 : strlen("no-");
		if (equals(word, "abs"))
			policy->sorts_by_signed_difference = !is_on;
		else if (equals(word, "percent"))
			policy->shows_percentages = is_on;
		else if (equals(word, "full") || equals(word, "compact"))
			policy->shows_both_sides = is_on == equals(word, "full");
		else if (equals(word, "noise"))
			policy->shows_noise = is_on;
		else
			return fail(error,
			            "choose from noise, abs, percent, full and compact, each with "
			            "or without no-");
	}
	return 0;
}

/* "10%", "2.5" or "2,5 %". */
static int parse_percentage(const char *value, double highest, double *percent, struct error *error)
{
	AUTO_FREE char *text = strdup(value);
	char *comma = text ? strchr(text, ',') : NULL, *end;

	if (!text)
		return fail_memory(error);
	/* Three digits could follow a thousands separator. */
	if (comma && strspn(comma + 1, "0123456789") != 3)
		*comma = '.';
	*percent = strtod(text, &end);

	const char *unit = end + strspn(end, " ");
	if (end == text || (*unit && !equals(unit, "%")) || !(*percent >= 0 && *percent <= highest))
		return fail(error, "give a percentage from 0 to %.0f, such as 10%% or 0.5",
		            highest);
	return 0;
}

PARSER(growth_limit)
{
	options->report.has_growth_limit = true;
	return parse_percentage(value, 1000000, &options->report.growth_limit, error);
}

PARSER(least_share)
{
	options->graph.has_least_share = true;
	return parse_percentage(value, 100, &options->graph.least_share, error);
}

_Static_assert(BY_FUNCTION == 0 && BY_MODULE == 1 && BY_FILE == 2, "as the choices of --by");

/* Lines have no calls, and so a table of their own. */
PARSER(row_subject)
{
	if (strcasecmp(value, "line") == 0)
		return ask_for(options, show_hot_lines, error);
	return take_choice(options, row, value, error);
}

/* clang-format off */
static const struct option_row rows[] = {
	{ "sort", 's', "KEY,...", REPORT | TUI, take_list, "Sort by these columns, or by func (total)", AT(report.sort_keys) },
	{ "avg-total", 0, NULL, REPORT, per_call, "Show the average, shortest and longest total time", .lowest = PER_CALL_TOTAL },
	{ "avg-self", 0, NULL, REPORT, per_call, "The same for self time", .lowest = PER_CALL_SELF },
	{ "by", 0, "function|module|file|line", REPORT, row_subject, "What a row stands for (function)", AT(report.by) },
	{ "compensate", 0, NULL, REPORT | GRAPH, take_flag, "Take the cost of the hooks out of a trace whose calls are all timed", AT(report.compensates) },
	{ "callers", 0, NULL, GRAPH, take_flag, "Invert the tree: who calls FUNC, and who calls those", AT(graph.shows_callers) },
	{ "min-pct", 0, "PERCENT", GRAPH, least_share, "Fold the branches that have less of the time", .offset = 0 },
	{ "diff", 0, "DIR", REPORT | GRAPH | DUMP, take_text, "Show how the trace in DIR differs: DIR's less this one's", AT(other_directory) },
	{ "diff-policy", 0, "POLICY,...", REPORT | GRAPH, diff_policy, "percent; full, to show both sides; no-abs, to sort with the sign;\nnoise, for a column of CSV that marks it", .offset = 0 },
	{ "sort-column", 0, "0|1|2", REPORT, take_choice, "Sort a diff by this trace, the other, or the difference (2)", AT(report.sort_side) },
	{ "fail-over", 0, "PERCENT", REPORT | GRAPH, growth_limit, "With --diff: exit 1 if a function that matters takes so much\nlonger in DIR, beyond noise", .offset = 0 },
};
/* clang-format on */

SECTION(totals, "Totals and differences");
