#include "rows.h"

#define MAX_STORE_SIZE (1ULL << 50)

PARSER(take_store_size)
{
	if (!parse_size(value, PLACE(uint64_t)) || *PLACE(uint64_t) < MIN_STORE_SIZE ||
	    *PLACE(uint64_t) > MAX_STORE_SIZE)
		return fail(error, "give a size such as 64M or 2GB, of at least %dM",
		            MIN_STORE_SIZE >> 20);
	return 0;
}

PARSER(take_flight_size)
{
	*PLACE(uint64_t) = DEFAULT_FLIGHT_SIZE;
	return value ? take_store_size(options, row, value, error) : 0;
}

PARSER(take_port)
{
	uint64_t port;

	if (!parse_count(value, 0, UINT16_MAX, &port))
		return fail(error, "give a number up to %d", UINT16_MAX);
	*PLACE(const char *) = pool_printf(&options->pool, "%u", (unsigned)port);
	return *PLACE(const char *) ? 0 : fail_memory(error);
}

/* clang-format off */
static const struct option_row rows[] = {
	{ "max-size", 0, "SIZE", RECORDERS | RECV, take_store_size,
	  "Keep the newest calls, within SIZE on disk", AT(record.store.max_size) },
	{ "flight", 0, "[=SIZE]", RECORDERS, take_flight_size,
	  "Keep the latest calls in memory (16M), and write them only at a snapshot",
	  AT(record.store.flight_size) },
	{ "host", 0, "HOST", RECORDERS, take_text,
	  "Send the trace to 'tracery recv' on HOST, and write nothing here", AT(record.store.host) },
	{ "port", 0, "N", RECORDERS | RECV, take_port,
	  "The TCP port of recv (" DEFAULT_PORT "); with 0, recv takes any that is free",
	  AT(record.store.port) },
	{ "bind", 0, "ADDRESS", RECV, take_text,
	  "Listen there, and not on " DEFAULT_BIND_ADDRESS ". Whoever can connect may send",
	  AT(record.store.bind_address) },
	{ "run-cmd", 0, "COMMAND", RECV, take_text,
	  "Run this shell command after each whole trace, which is at $TRACERY_DATA",
	  AT(record.store.command) },
};
/* clang-format on */

SECTION(storing, "Where the trace goes");
