#include "rows.h"

#define LARGEST_STORE (1ULL << 50)

PARSER(take_store_size)
{
	if (!parse_size(value, PLACE(uint64_t)) || *PLACE(uint64_t) < SMALLEST_STORE ||
	    *PLACE(uint64_t) > LARGEST_STORE)
		return fail(error, "give a size such as 64M or 2GB, of at least %dM",
		            SMALLEST_STORE >> 20);
	return 0;
}

PARSER(take_flight_size)
{
	*PLACE(uint64_t) = DEFAULT_FLIGHT_SIZE;
	return value ? take_store_size(options, row, value, error) : 0;
}

/* clang-format off */
static const struct option_row rows[] = {
	{ "max-size", 0, "SIZE", RECORDERS | RECV, take_store_size,
	  "Keep the newest calls, within SIZE on disk", AT(record.store.max_size) },
	{ "flight", 0, "[=SIZE]", RECORDERS, take_flight_size,
	  "Keep the latest calls in memory (16M), and write them only at a snapshot",
	  AT(record.store.flight_size) },
	MISSING("host", 0, "HOST"),
	MISSING("port", 0, "N"),
	MISSING("run-cmd", 0, "COMMAND"),
};
/* clang-format on */

SECTION(storing, "Where the trace goes");
