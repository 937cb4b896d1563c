#include "rows.h"

PARSER(share)
{
	char *end;
	double percent = strtod(value, &end);

	options->record.budget = percent / 100;
	end += strspn(end, " ");
	return percent >= 1 && percent <= 1000 && equals(end + (*end == '%'), "")
	               ? 0
	               : fail(error, "give a share from 1%% to 1000%%, as in 10%%");
}

/* A bare number is seconds: nobody records for some nanoseconds. */
PARSER(length)
{
	return parse_time(value, SECOND, PLACE(uint64_t)) && *PLACE(uint64_t)
	               ? 0
	               : fail(error, "give a time such as 500ms, 5s or 2min");
}

/* pidof and pgrep separate ids by white space. */
PARSER(processes)
{
	static const char separators[] = ", \n";
	char *rest = pool_string(&options->pool, value);
	size_t count = options->record.pids.count;
	uint64_t pid;

	for (const char *word; rest && (word = strtok_r(rest, separators, &rest));) {
		if (!parse_count(word, 1, INT32_MAX, &pid))
			return fail(error,
			            "'%s' is no process id; give whole numbers, as in 4711,4712",
			            word);
		if (!ARRAY_PUSH(&options->record.pids, (pid_t)pid))
			return fail_memory(error);
	}
	return options->record.pids.count > count ? 0 : fail(error, "give a process id");
}

/* clang-format off */
static const struct option_row rows[] = {
	{ "pid", 'p', "PID,...", RECORDERS, processes, "record: attach to these processes. live: change their recording,\nwith --trace, -F, -N, -C, -H, -D, -t and -T", .offset = 0 },
	{ "children", 0, NULL, RECORDERS, take_flag, "With -p, also attach to all descendants that are running", AT(record.takes_children) },
	{ "duration", 0, "TIME", RECORDERS, length, "End the recording after TIME; the program runs on unhooked", AT(record.duration) },
	{ "budget", 0, "PERCENT", RECORDERS, share, "Only count the busiest short functions, or unhook them, to stay within this slowdown", .offset = 0 },
	{ "agent", 'g', NULL, 0, take_nothing, NULL, .offset = 0 },
};
/* clang-format on */

SECTION(service, "A running service");
