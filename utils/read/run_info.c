#include "read/run_info.h"

#include "filter/filter.h"

enum {
	MAX_HOOK_COST = 1000000,
};

static time_t parse_date(const char *text)
{
	struct tm date = { 0 };

	return strptime(text, "%a %b %d %T %Y", &date) ? timegm(&date) : 0;
}

static const char *find_arguments(const char *line, const char *program)
{
	const char *arguments = NULL;
	size_t length = strlen(program);

	for (const char *found = line; length && (found = strstr(found, program)); found++)
		if (found > line && strchr(" /", found[-1]) && strchr(" ", found[length]))
			arguments = found + length;
	return arguments;
}

/* The text reads "FIRST / SECOND ...". */
static void parse_pair(const char *text, double *first, double *second)
{
	char *end;

	*first = strtod(text, &end);
	*second = strtod(end + strspn(end, " /"), NULL);
}

static bool parse_cost(const char *text, double *cost)
{
	char *end;

	*cost = strtod(text, &end);
	return end != text && *cost >= 0 && *cost <= MAX_HOOK_COST;
}

struct run_info parse_run_info(const struct string_map *facts)
{
	struct run_info run = {
		.date = parse_date(fact_text(facts, "recorded on")),
		.arguments = find_arguments(fact_text(facts, "cmdline"),
		                            file_name(fact_text(facts, "exe image"))),
		.elapsed_seconds = strtod(fact_text(facts, "elapsed time"), NULL),
		.filter_since = strtoull(fact_text(facts, FILTER_SINCE), NULL, 10),
		.caller_filter_since = strtoull(fact_text(facts, CALLER_FILTER_SINCE), NULL, 10),
	};
	struct call_cost cost;

	parse_pair(fact_text(facts, "cpu time"), &run.system_seconds, &run.user_seconds);
	parse_pair(fact_text(facts, "context switch"), &run.voluntary_switches,
	           &run.involuntary_switches);
	run.has_hook_cost = parse_cost(fact_text(facts, "hook cost inside"), &cost.inside) &&
	                    parse_cost(fact_text(facts, "hook cost outside"), &cost.outside);
	if (run.has_hook_cost)
		run.hook_cost = cost;
	return run;
}
