#include "../../questions.h"

#include "analysis/slowest.h"
#include "rows.h"

PARSER(slowest)
{
	return take_count(options, row, value, error) < 0 ? -1
	                                                  : ask_for(options, show_slowest, error);
}

PARSER(histogram)
{
	return take_text(options, row, value, error) < 0 ? -1
	                                                 : ask_for(options, show_histogram, error);
}

/* clang-format off */
static const struct option_row rows[] = {
	{ "slowest", 0, "N", REPORT, slowest, "List the N longest calls, or those of FUNC, with their stacks", AT(slowest_count), 1, MAX_SLOW_CALLS },
	{ "histogram", 0, "FUNC", REPORT, histogram, "Draw how the times of FUNC's calls are spread", AT(histogram_function) },
};
/* clang-format on */

SECTION(slowest, "Single calls");
