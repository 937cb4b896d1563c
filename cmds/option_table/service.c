#include "rows.h"

/* clang-format off */
static const struct option_row rows[] = {
	MISSING("agent", 'g', NULL),
	MISSING("pid", 'p', "PID"),
};
/* clang-format on */

SECTION(service, "A running service");
