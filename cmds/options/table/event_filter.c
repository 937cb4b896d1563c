#include "rows.h"

/* clang-format off */
static const struct option_row rows[] = {
	{ "no-event", 0, NULL, RECORDERS | READERS, take_flag, "Leave out events; a recording keeps those that an option names", AT(has_no_events) },
	{ "no-sched", 0, NULL, RECORDERS | READERS, take_flag, "Leave out the time off the CPU", AT(has_no_switches) },
	{ "no-waits", 0, NULL, RECORDERS, take_flag, "Do not record what threads wait for, and who wakes them", AT(has_no_waits) },
	{ "no-sched-preempt", 0, NULL, READERS, take_flag, "Leave it out only where the thread was pre-empted", AT(has_no_preemptions) },
	{ "event-full", 0, NULL, READERS, take_flag, "Also show the events outside all functions", AT(shows_outer_events) },
	{ "kernel-full", 0, NULL, READERS, take_flag, "Also show the system calls outside all functions", AT(shows_outer_system_calls) },
	{ "kernel-only", 0, NULL, READERS, take_flag, "Show nothing but system calls and the kernel's functions", AT(shows_only_system_calls) },
	ACCEPTED("kernel-skip-out", NULL),
};
/* clang-format on */

SECTION(event_filter, "Events");
