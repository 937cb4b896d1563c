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

/* clang-format off */
static const struct option_row rows[] = {
	{ "pid", 'p', "PID", RECORDERS, take_count, "record: attach to this process. live: change its recording,\nwith --trace, -F, -N, -C, -H, -D, -t and -T", AT(record.pid), 1, INT32_MAX },
	{ "duration", 0, "TIME", RECORDERS, length, "End the recording after TIME; the program runs on unhooked", AT(record.duration) },
	{ "budget", 0, "PERCENT", RECORDERS, share, "Only count the busiest short functions, or unhook them, to stay within this slowdown", .offset = 0 },
	{ "agent", 'g', NULL, 0, take_nothing, NULL, .offset = 0 },
};
/* clang-format on */

SECTION(service, "A running service");
