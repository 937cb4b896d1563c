#include <sys/stat.h>

#include "rows.h"

PARSER(line_pattern)
{
	return ARRAY_PUSH(&options->line_patterns, value) ? 0 : fail_memory(error);
}

PARSER(source_directory)
{
	struct stat status;

	if (stat(value, &status) < 0 || !S_ISDIR(status.st_mode))
		return fail(error, "name a directory that holds the source files");
	return take_text(options, row, value, error);
}

/* clang-format off */
static const struct option_row rows[] = {
	{ "lines", 0, "FUNC", RECORDERS | REPORT, line_pattern, "Show FUNC's source with the time of each line; record how often\nits lines and branches run", .offset = 0 },
	{ "source-dir", 0, "DIR", LIVE | REPORT | DUMP | TUI | VIEW, source_directory, "Take source files from DIR, whatever their age", AT(dump.source_directory) },
	{ "embed-source", 0, NULL, DUMP | VIEW, take_flag, "Put the text of the hot lines into the page", AT(dump.embeds_source) },
};
/* clang-format on */

SECTION(lines, "Lines");
