#include "commands.h"

#define TEXT (1U << FORMAT_NORMAL | 1U << FORMAT_HTML)
#define ANY UINT32_MAX

const struct command commands[COMMAND_COUNT] = {
	[COMMAND_RECORD] = { "record", " PROGRAM [ARG...]", "Run a program and save its calls",
	                     SIZE_MAX, ANY, run_record },
	[COMMAND_REPLAY] = { "replay", "", "Show the calls in order of time", 0, TEXT, run_replay },
	[COMMAND_LIVE] = { "live", " PROGRAM [ARG...]",
	                   "Record and replay at once (the default command)", SIZE_MAX, TEXT,
	                   run_live },
	[COMMAND_REPORT] = { "report", "", "Show the time and the calls of each function", 0,
	                     TEXT | 1U << FORMAT_CSV, run_report },
	[COMMAND_GRAPH] = { "graph", " [FUNC]",
	                    "Show the merged call tree, or FUNC's with its callers", 1, TEXT,
	                    run_graph },
	[COMMAND_INFO] = { "info", "", "Show what was recorded, where and how", 0,
	                   1U << FORMAT_NORMAL, run_info },
	[COMMAND_DUMP] = { "dump", "", "Print the raw records, or export them", 0,
	                   1U << FORMAT_NORMAL | 1U << FORMAT_CHROME, run_dump },
	[COMMAND_HELP] = { "help", " [COMMAND]", "List the commands, or a command's options", 1,
	                   ANY, run_help },
};

const char *version_line(void)
{
	return "v" TRACERY_VERSION " ( " TRACERY_ARCH " dwarf dynamic )";
}
