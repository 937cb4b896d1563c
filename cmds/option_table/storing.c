#include "rows.h"

/* clang-format off */
static const struct option_row rows[] = {
	MISSING("host", 0, "HOST"),
	MISSING("port", 0, "N"),
	MISSING("run-cmd", 0, "COMMAND"),
};
/* clang-format on */

SECTION(storing, "Where the trace goes");
