#include "rows.h"

/* The option's name is the format's. */
PARSER(short_format)
{
	options->format = row->name;
	return 0;
}

/* clang-format off */
static const struct option_row rows[] = {
	{ "format", 0, "FORMAT", REPLAYERS | REPORT | GRAPH | DUMP, take_text, "For replay, report and graph: html. For report also: csv, json\nFor dump: html, chrome", AT(format) },
	{ "to-file", 'o', "FILE", DUMP, take_text, "Write to FILE, in the format that its name suggests", AT(dump.path) },
	{ "chrome", 0, NULL, DUMP, short_format, "Write JSON for Perfetto and chrome://tracing", .offset = 0 },
	MISSING("flame-graph", 0, NULL),
	MISSING("graphviz", 0, NULL),
	MISSING("mermaid", 0, NULL),
	MISSING("sample-time", 0, "TIME"),
};
/* clang-format on */

SECTION(export, "Formats");
