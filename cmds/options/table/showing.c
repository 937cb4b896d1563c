#include "rows.h"

PARSER(demangling)
{
	return take_choice(options, row,
	                   is_yes(value)  ? "simple"
	                   : is_no(value) ? "no"
	                                  : value,
	                   error);
}

/* clang-format off */
static const struct option_row rows[] = {
	{ "output-fields", 'f', "FIELD,...", REPLAYERS | REPORT | GRAPH | TUI, take_list, "The columns: a list, +LIST to add to the usual ones, all or none", AT(fields) },
	{ "srcline", 0, NULL, RECORDERS | READERS, take_flag, "Record, or show, each function's file and line", AT(shows_sources) },
	{ "demangle", 0, "simple|full|no", READERS | INFO, demangling, "How C++ and Rust names are shown (simple)", AT(demangling) },
	{ "no-args", 0, NULL, REPLAYERS | DUMP | VIEW | SCRIPT, take_flag, "Leave out recorded arguments and results", AT(replay.omits_values) },
	{ "flat", 0, NULL, REPLAYERS, take_flag, "One line for each entry and exit, without indentation", AT(replay.is_flat) },
	{ "no-merge", 0, NULL, REPLAYERS, take_flag, "Show a call without callees on two lines too", AT(replay.keeps_leaves_apart) },
	{ "no-comment", 0, NULL, REPLAYERS, take_flag, "Leave out comments", AT(replay.omits_comments) },
	{ "no-callsite", 0, NULL, REPLAYERS, take_flag, "Leave out the call sites that the callsite trigger recorded", AT(replay.omits_call_sites) },
	{ "libname", 0, NULL, REPLAYERS, take_flag, "Show which library a call goes to", AT(replay.shows_libraries) },
	{ "column-view", 0, NULL, REPLAYERS, take_flag, "Indent each thread further than the one before", AT(has_column_view) },
	{ "column-offset", 0, "N", REPLAYERS, take_count, "By so many levels (8)", AT(column_offset), 0, 1024 },
	{ "task-newline", 0, NULL, REPLAYERS, take_flag, "Put a blank row where the thread changes", AT(replay.separates_tasks) },
	{ "task", 0, NULL, REPORT | GRAPH | INFO, take_flag, "Show threads in place of functions", AT(by_task) },
	{ "threads", 0, NULL, 0, take_flag, NULL, AT(by_task) },
	{ "symbols", 0, NULL, INFO, take_flag, "List the functions that the trace knows", AT(shows_symbols) },
	{ "unhooked", 0, NULL, INFO, take_flag, "List the functions that -P could not hook, with the reasons", AT(shows_unhooked) },
	{ "system", 0, NULL, INFO, take_flag, "Describe this machine; needs no trace", AT(shows_system) },
};
/* clang-format on */

SECTION(showing, "What to show");
