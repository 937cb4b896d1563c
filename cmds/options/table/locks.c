#include "../../questions.h"
#include "rows.h"

PARSER(locks)
{
	options->wants_locks = true;
	return ask_for(options, show_locks, error);
}

/* clang-format off */
static const struct option_row rows[] = {
	{ "locks", 0, NULL, RECORDERS | REPORT, locks, "Record the calls of pthread mutexes; list them by time waited", .offset = 0 },
};
/* clang-format on */

SECTION(locks, "Locks");
