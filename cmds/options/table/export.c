#include "rows.h"

/* The option's name is the format's. */
PARSER(short_format)
{
	options->format = row->name;
	return 0;
}

PARSER(take_limit)
{
	if (!parse_count(value, 0, INT64_MAX, PLACE(uint64_t)))
		return fail(error, "give a whole number, or 0 for no limit");
	if (!*PLACE(uint64_t))
		*PLACE(uint64_t) = UINT64_MAX;
	return 0;
}

/* clang-format off */
static const struct option_row rows[] = {
	{ "format", 0, "FORMAT", REPLAYERS | REPORT | GRAPH | DUMP, take_text, "For replay, report and graph: html. For report also: csv, json\nFor dump: html, chrome, perfetto, flame-graph, callgrind,\npprof, cpuprofile, speedscope, graphviz, mermaid, lcov, parquet", AT(format) },
	{ "to-file", 'o', "FILE", DUMP, take_text, "Write to FILE, in the format that its name suggests", AT(dump.path) },
	{ "chrome", 0, NULL, DUMP, short_format, "Write JSON for Perfetto and chrome://tracing", .offset = 0 },
	{ "flame-graph", 0, NULL, DUMP, short_format, "Write folded stacks for flame graph tools", .offset = 0 },
	{ "graphviz", 0, NULL, DUMP, short_format, "Write the call graph for dot", .offset = 0 },
	{ "mermaid", 0, NULL, DUMP, short_format, "Write the call graph as a Mermaid flowchart", .offset = 0 },
	{ "table", 0, "calls|functions|waits", DUMP, take_choice, "What a row of a Parquet file stands for (calls)", AT(dump.table) },
	{ "max-calls", 0, "N", DUMP | VIEW, take_limit, "Keep the N longest calls in a timeline (2000000; 0 for all)", AT(dump.max_calls) },
	{ "max-nodes", 0, "N", DUMP, take_limit, "Keep N functions in a graph (30), or N call paths in a\nprofile (100000); 0 for all", AT(dump.max_nodes) },
	{ "sample-time", 0, "TIME", DUMP, take_duration, "What a count of folded stacks stands for (1us; more in a long run)", AT(dump.sample_time) },
};
/* clang-format on */

SECTION(export, "Formats");
