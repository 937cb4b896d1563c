#include "rows.h"

/* clang-format off */
static const struct option_row rows[] = {
	MISSING("script", 'S', "FILE"),
};
/* clang-format on */

SECTION(script, "Scripts");
