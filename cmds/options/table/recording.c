#include "rows.h"

/* clang-format off */
static const struct option_row rows[] = {
	{ "buffer", 'b', "SIZE", RECORDERS, take_size, "The buffer of each of the first 8 threads (4M); others get 1/16", AT(ring_size), 0, 256 << 20 },
	{ "clock", 0, "mono|mono_raw|boot|realtime", RECORDERS, take_choice, "The clock of the timestamps (mono)", AT(clock) },
	{ "no-tsc", 0, NULL, RECORDERS, take_flag, "Ask the system for each time, and not the CPU's counter: slower", AT(record.avoids_cycle_counter) },
	{ "no-randomize-addr", 0, NULL, RECORDERS, take_flag, "Run the program at the same addresses each time", AT(record.keeps_addresses) },
	{ "jit", 0, NULL, RECORDERS, take_flag, "Have node and java name their functions, which samples then show", AT(record.names_jit_code) },
	{ "keep-pid", 0, NULL, RECORDERS, take_flag, "Give the program this process's id, and record from another", AT(record.keeps_pid) },
	{ "rt-prio", 0, "1..99", RECORDERS, take_count, "Run the recorder at this real-time priority", AT(realtime_priority), 1, 99 },
	{ "num-thread", 0, "N", RECORDERS, take_count, "Drain busy threads with N threads (as many as the load needs)", AT(record.worker_count), 0, 1024 },
	{ "libmcount-path", 0, "DIR", RECORDERS, take_text, "Where libmcount.so is", AT(runtime_directory) },
	{ "library-path", 0, "DIR", 0, take_text, NULL, AT(runtime_directory) },
	{ "max-stack", 0, "N", RECORDERS, take_count, "Record at most N levels of calls, as -D does (all)", AT(max_stack), 1, INT32_MAX },
	{ "nop", 0, NULL, RECORDERS, take_flag, "Hook calls but save none, to see what the hooks cost", AT(record.discards_calls) },
	{ "time", 0, NULL, RECORDERS, take_flag, "Print how long the program ran", AT(shows_times) },
	{ "record", 0, NULL, LIVE | SCRIPT, take_flag, "live: keep the trace. script: record PROGRAM first", AT(keeps_trace) },
	{ "report", 0, NULL, LIVE | TUI, take_flag, "Show the report first", AT(reports_too) },
	ACCEPTED("libmcount-single", NULL),
	ACCEPTED("no-pltbind", NULL),
};
/* clang-format on */

SECTION(recording, "How to record");
