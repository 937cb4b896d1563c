#include "rows.h"

PARSER(take_kernel_depth)
{
	options->record.events.has_system_calls = true;
	return take_count(options, row, value, error);
}

/* clang-format off */
static const struct option_row rows[] = {
	PATTERN("Event", 'E', "PROVIDER:NAME", RECORDERS, "Record an SDT probe, or with @kernel a tracepoint"),
	{ "list-event", 0, NULL, RECORDERS, take_flag, "List the probes and tracepoints, and run nothing", AT(record.events.only_lists) },
	PATTERN("watch", 'W', "cpu|var:NAME", RECORDERS, "Note when the CPU or a variable changes"),
	{ "kernel", 'k', NULL, RECORDERS | READERS, take_flag, "Record system calls and page faults", AT(record.events.has_system_calls) },
	{ "kernel-depth", 'K', "N", RECORDERS | READERS, take_kernel_depth, "The same, and N levels of the kernel's functions", AT(record.events.kernel_depth), 1, 50 },
	{ "kernel-buffer", 0, "SIZE", RECORDERS, take_size, "Room for the kernel's records, on each CPU", AT(record.events.kernel_buffer), .highest = 1 << 30 },
};
/* clang-format on */

SECTION(event, "Events");
