/*
 * The commands use the table in commands.c. This table points to the commands, so it is in a file
 * of its own, to avoid a circle of calls.
 */
#include "commands.h"

static int (*const runners[COMMAND_COUNT])(const struct options *, struct error *) = {
	[COMMAND_RECORD] = run_record, [COMMAND_REPLAY] = run_replay, [COMMAND_LIVE] = run_live,
	[COMMAND_REPORT] = run_report, [COMMAND_GRAPH] = run_graph,   [COMMAND_INFO] = run_info,
	[COMMAND_DUMP] = run_dump,     [COMMAND_TUI] = run_tui,       [COMMAND_VIEW] = run_view,
	[COMMAND_SCRIPT] = run_script, [COMMAND_RECV] = run_recv,     [COMMAND_HELP] = run_help,
};

int dispatch_command(const struct options *options, struct error *error)
{
	return runners[options->command](options, error);
}
