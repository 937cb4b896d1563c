#include "commands.h"

#define TEXT "normal|html"
#define ANY NULL

const struct command commands[COMMAND_COUNT] = {
	[COMMAND_RECORD] = { "record", " PROGRAM [ARG...]", "Run a program and save its calls",
	                     SIZE_MAX, ANY },
	[COMMAND_REPLAY] = { "replay", "", "Show the calls in order of time", 0, TEXT },
	[COMMAND_LIVE] = { "live", " PROGRAM [ARG...]",
	                   "Record and replay at once (the default command)", SIZE_MAX, TEXT },
	[COMMAND_REPORT] = { "report", " [FUNC]", "Show the time and the calls of each function", 1,
	                     TEXT "|csv|json" },
	[COMMAND_GRAPH] = { "graph", " [FUNC]",
	                    "Show the merged call tree, or FUNC's with its callers", 1, TEXT },
	[COMMAND_INFO] = { "info", "", "Show what was recorded, where and how", 0, "normal" },
	[COMMAND_DUMP] = { "dump", "", "Print the raw records, or export them", 0, ANY },
	[COMMAND_TUI] = { "tui", "", "Browse the trace in the terminal", 0, "normal" },
	[COMMAND_VIEW] = { "view", "", "Open the trace in Perfetto's UI", 0, ANY },
	[COMMAND_SCRIPT] = { "script", " [PROGRAM [ARG...]]",
	                     "Run a Python or Lua script over the calls", SIZE_MAX, "normal" },
	[COMMAND_RECV] = { "recv", "", "Receive recordings from other machines", 0, "normal" },
	[COMMAND_HELP] = { "help", " [COMMAND]", "List the commands, or a command's options", 1,
	                   ANY },
};

const struct command *find_command(const char *name)
{
	for (const struct command *command = commands; command < commands + COMMAND_COUNT;
	     command++)
		if (equals(command->name, name))
			return command;
	return NULL;
}

bool is_option_of(const struct option_row *row, const struct command *command)
{
	return row->help && (!command || row->commands & 1U << (command - commands));
}

enum {
	MAX_MOST_USED = 12
};

/* By their long names. */
static const char *const most_used[COMMAND_COUNT][MAX_MOST_USED] = {
	[COMMAND_RECORD] = { "data", "pid", "duration", "filter", "auto-args", "heap", "lines",
	                     "jit", "budget" },
	[COMMAND_REPLAY] = { "data", "filter", "depth", "time-filter", "tid" },
	[COMMAND_LIVE] = { "filter", "depth", "time-filter", "auto-args" },
	[COMMAND_REPORT] = { "data", "sort", "filter", "slowest", "why", "waits", "lines", "heap",
	                     "diff" },
	[COMMAND_GRAPH] = { "data", "callers", "min-pct", "depth", "diff" },
	[COMMAND_DUMP] = { "data", "to-file", "format", "filter", "time-range" },
};

static bool is_most_used(const struct option_row *row, const char *const *names)
{
	for (; *names; names++)
		if (equals(*names, row->name))
			return true;
	return false;
}

void list_options(const struct command *command,
                  void (*take)(const char *title, const struct option_row *row, void *context),
                  void *context)
{
	const char *const *first = most_used[command ? command - commands : COMMAND_HELP];
	const char *title = "";

	for (const char *const *name = first; *name; name++)
		FOR_EACH_OPTION(section, row) {
			if (!is_option_of(row, command) || !equals(row->name, *name))
				continue;
			take(*title ? NULL : "Most used", row, context);
			title = "Most used";
		}
	FOR_EACH_OPTION(section, row) {
		if (!is_option_of(row, command) || is_most_used(row, first))
			continue;
		take(equals(title, (*section)->title) ? NULL : (*section)->title, row, context);
		title = (*section)->title;
	}
}

const char *version_line(void)
{
	return "v" TRACERY_VERSION " ( " TRACERY_ARCH " dwarf" OPTIONAL_FEATURES
	       " perf sched dynamic )";
}
