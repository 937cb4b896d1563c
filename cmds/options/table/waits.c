#include "../../questions.h"
#include "../../wait_questions.h"
#include "rows.h"

PARSER(why)
{
	return ask_for(options, show_why, error);
}

PARSER(waits)
{
	return ask_for(options, show_waits, error);
}

PARSER(stalls)
{
	return ask_for(options, show_stalls, error);
}

PARSER(locks)
{
	options->wants_locks = true;
	return ask_for(options, show_locks, error);
}

/* clang-format off */
static const struct option_row rows[] = {
	{ "why", 0, NULL, REPORT, why, "Explain FUNC's slowest call, or else the longest stall", .offset = 0 },
	{ "waits", 0, NULL, REPORT, waits, "Rank all waiting by its cause", .offset = 0 },
	{ "stalls", 0, NULL, REPORT, stalls, "Explain the longest turns of each event loop", .offset = 0 },
	{ "locks", 0, NULL, RECORDERS | REPORT, locks, "List the locks by time waited; record every call of a pthread mutex", .offset = 0 },
};
/* clang-format on */

SECTION(waits, "Waits");
