#include "rows.h"

/* clang-format off */
static const struct option_row rows[] = {
	ACCEPTED("kernel-buffer", "SIZE"),
	MISSING("Event", 'E', "EVENT"),
	MISSING("list-event", 0, NULL),
	MISSING("watch", 'W', "WHAT"),
	MISSING("kernel", 'k', NULL),
	MISSING("kernel-depth", 'K', "N"),
};
/* clang-format on */

SECTION(event, "Events");
