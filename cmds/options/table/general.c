#include "rows.h"

PARSER(color)
{
	return take_choice(options, row,
	                   is_yes(value)  ? "yes"
	                   : is_no(value) ? "no"
	                                  : value,
	                   error);
}

PARSER(directory)
{
	options->directory = value;
	return ARRAY_PUSH(&options->directories, value) ? 0 : fail_memory(error);
}

PARSER(option_file)
{
	return ARRAY_PUSH(&options->option_files, value) ? 0 : fail_memory(error);
}

/* clang-format off */
static const struct option_row rows[] = {
	{ "data", 'd', "DIR", RECORDERS, directory, "The trace's directory (tr.data)\nIn it, %p stands for the pid, %h for the host,\nand %q{NAME} for a variable of the environment", AT(directory) },
	{ "data", 'd', "DIR", ALL & ~RECORDERS & ~RECV, directory, "The trace's directory (tr.data)\nTo merge traces, repeat it or name a directory of them", AT(directory) },
	{ "data", 'd', "DIR", RECV, take_text, "The directory in which recv puts the traces (the current one)", AT(directory) },
	{ "with-syms", 0, "DIR", RECORDERS | READERS | INFO, take_text, "Look in DIR for the symbols of stripped files", AT(record.plan.symbol_directory) },
	{ "fetch-syms", 0, NULL, RECORDERS, take_flag, "Wait for the symbols of stripped files from DEBUGINFOD_URLS", AT(fetches_symbols) },
	{ "color", 0, "auto|yes|no", READERS, color, "Colour; auto means on a terminal, unless NO_COLOR is set", AT(color) },
	{ "no-pager", 0, NULL, READERS | INFO, take_flag, "Do not use $PAGER on a terminal", AT(has_no_pager) },
	{ "opt-file", 0, "FILE", ALL, option_file, "Read more options from FILE", .offset = 0 },
	{ "logfile", 0, "FILE", ALL, take_text, "Append messages to FILE, and not to stderr", AT(log_file) },
	{ "verbose", 'v', NULL, RECORDERS, take_flag, "Print the closing summary even off a terminal", AT(is_verbose) },
	{ "debug", 0, NULL, 0, take_flag, NULL, AT(is_verbose) },
	{ "help", 'h', NULL, ALL, take_flag, "Show this help", AT(wants_help) },
	{ "usage", 0, NULL, 0, take_flag, NULL, AT(wants_usage) },
	{ "version", 'V', NULL, ALL, take_flag, "Show the version", AT(wants_version) },
	ACCEPTED("debug-domain", "LIST"),
};
/* clang-format on */

SECTION(general, "General");
