#include "rows.h"

/* clang-format off */
static const struct option_row rows[] = {
	{ "kernel-buffer", 0, "SIZE", RECORDERS, take_size, "Room for the kernel's records, on each CPU", AT(record.events.kernel_buffer), .highest = 1 << 30 },
	MISSING("Event", 'E', "EVENT"),
	MISSING("list-event", 0, NULL),
	MISSING("watch", 'W', "WHAT"),
	MISSING("kernel", 'k', NULL),
	MISSING("kernel-depth", 'K', "N"),
};
/* clang-format on */

SECTION(event, "Events");
