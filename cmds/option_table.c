#include <signal.h>

#include "base/units.h"
#include "options.h"

#define RECORDERS (1U << COMMAND_RECORD | 1U << COMMAND_LIVE)
#define REPLAYERS (1U << COMMAND_REPLAY | 1U << COMMAND_LIVE)
#define REPORT (1U << COMMAND_REPORT)
#define GRAPH (1U << COMMAND_GRAPH)
#define INFO (1U << COMMAND_INFO)
#define DUMP (1U << COMMAND_DUMP)
#define LIVE (1U << COMMAND_LIVE)
#define READERS (REPLAYERS | REPORT | GRAPH | DUMP)
#define ALL (RECORDERS | READERS | INFO)

#define AT(member) .offset = offsetof(struct options, member)
#define PLACE(type) ((type *)((char *)options + row->offset))

/* Every parser has these parameters, and few need them all. */
#define PARSER(name)                                                                               \
	static int name(__attribute__((unused)) struct options *options,                           \
	                __attribute__((unused)) const struct option_row *row,                      \
	                __attribute__((unused)) const char *value,                                 \
	                __attribute__((unused)) struct error *error)

PARSER(flag)
{
	*PLACE(bool) = true;
	return 0;
}

PARSER(constant)
{
	*PLACE(unsigned) = (unsigned)row->lowest;
	return 0;
}

PARSER(text)
{
	*PLACE(const char *) = value;
	return *value ? 0 : fail(error, "the value is empty");
}

/* Given twice, the lists are joined. */
PARSER(list)
{
	const char **place = PLACE(const char *);

	*place = *place ? pool_printf(&options->pool, "%s,%s", *place, value + (*value == '+'))
	                : value;
	return *place ? 0 : fail_memory(error);
}

PARSER(count)
{
	if (!parse_count(value, row->lowest, row->highest, PLACE(uint64_t)))
		return fail(error, "give a whole number from %ju to %ju", (uintmax_t)row->lowest,
		            (uintmax_t)row->highest);
	return 0;
}

PARSER(size)
{
	if (!parse_size(value, PLACE(uint64_t)) || *PLACE(uint64_t) > row->highest)
		return fail(error, "give a size such as 4096, 64K or 2MB, up to %juM",
		            (uintmax_t)row->highest >> 20);
	return 0;
}

PARSER(duration)
{
	return parse_time(value, 1, PLACE(uint64_t))
	               ? 0
	               : fail(error, "give a time such as 500ns, 1.5ms or 2s");
}

/* The position of a word in "a|b|c", or -1. */
static int position_in(const char *choices, const char *word)
{
	for (int position = 0; *choices; position++) {
		size_t length = strcspn(choices, "|");

		if (length == strlen(word) && strncasecmp(choices, word, length) == 0)
			return position;
		choices += length + (choices[length] == '|');
	}
	return -1;
}

/* The row's value name lists them, in the order of their enum. */
PARSER(choice)
{
	int position = position_in(row->value_name, value);

	*PLACE(unsigned) = (unsigned)position;
	return position >= 0 ? 0 : fail(error, "choose from %s", row->value_name);
}

static bool is_yes(const char *value)
{
	return position_in("yes|true|on|y|1|always", value) >= 0;
}

static bool is_no(const char *value)
{
	return position_in("no|false|off|n|0|never|none", value) >= 0;
}

PARSER(color)
{
	return choice(options, row, is_yes(value) ? "yes" : is_no(value) ? "no" : value, error);
}

PARSER(demangling)
{
	return choice(options, row, is_yes(value) ? "simple" : is_no(value) ? "no" : value, error);
}

PARSER(tracing)
{
	options->starts_off = is_no(value);
	return is_yes(value) || is_no(value) ? 0 : fail(error, "choose from on|off");
}

PARSER(format)
{
	if (position_in("flame-graph|graphviz|mermaid", value) >= 0)
		return fail(error, "tracery does not have this format; choose from %s",
		            row->value_name);
	return choice(options, row, value, error);
}

PARSER(patterns)
{
	return ARRAY_PUSH(&options->patterns, (struct pattern_option){ (char)row->lowest, value })
	               ? 0
	               : fail_memory(error);
}

PARSER(option_file)
{
	return ARRAY_PUSH(&options->option_files, value) ? 0 : fail_memory(error);
}

/* With a unit, a time counts from the start of the trace. Without, it is a timestamp in seconds. */
static bool parse_range_end(const char *text, struct range_end *end)
{
	end->is_given = text[strspn(text, " ")] != '\0';
	end->is_relative = text[strspn(text, "0123456789. ")] != '\0';
	return !end->is_given || parse_time(text, SECOND, &end->time);
}

PARSER(time_range)
{
	char *to = pool_string(&options->pool, value);
	const char *from = strsep(&to, "~");

	if (!to || !parse_range_end(from, &options->from) || !parse_range_end(to, &options->to))
		return fail(error, "give FROM~TO, FROM~ or ~TO, as in 1ms~2.5ms, or with "
		                   "timestamps as in 400.16~400.17");
	if (options->to.is_given && options->from.is_relative == options->to.is_relative &&
	    options->from.time > options->to.time)
		return fail(error, "the range ends before it starts");
	return 0;
}

PARSER(thread_ids)
{
	char *rest = pool_string(&options->pool, value);
	uint64_t tid;

	for (const char *item; (item = strsep(&rest, ",;"));) {
		if (!parse_count(item, 1, INT32_MAX, &tid))
			return fail(error, "give thread ids, separated by commas; 'tracery info "
			                   "--task' lists them");
		if (!ARRAY_PUSH(&options->tids, (int32_t)tid))
			return fail_memory(error);
	}
	return 0;
}

static int signal_number(const char *name)
{
	uint64_t number = 0;

	name += strncasecmp(name, "SIG", 3) == 0 ? 3 : 0;
	if (strncasecmp(name, "RTMIN", 5) == 0 &&
	    (!name[5] || (name[5] == '+' && parse_count(name + 6, 0, MAX_SIGNAL, &number))))
		return SIGRTMIN + (int)number;
	if (strncasecmp(name, "RTMAX", 5) == 0 &&
	    (!name[5] || (name[5] == '-' && parse_count(name + 6, 0, MAX_SIGNAL, &number))))
		return SIGRTMAX - (int)number;
	for (int known = 1; known < SIGRTMIN; known++)
		if (sigabbrev_np(known) && strcasecmp(sigabbrev_np(known), name) == 0)
			return known;
	return parse_count(name, 1, MAX_SIGNAL, &number) ? (int)number : 0;
}

PARSER(signal_actions)
{
	char *rest = pool_string(&options->pool, value);

	for (char *action; (action = strsep(&rest, ";"));) {
		int number = signal_number(strsep(&action, "@"));
		int position = action ? position_in("trace_on|trace_off|finish|traceon|traceoff|"
		                                    "finish|trace-on|trace-off",
		                                    action)
		                      : -1;

		if (number < 1 || number > MAX_SIGNAL || number == SIGKILL || number == SIGSTOP ||
		    position < 0)
			return fail(error, "give a signal that can be caught and trace_on, "
			                   "trace_off or finish, as in SIGUSR1@trace_off");
		options->record.signal_actions[number] = (uint8_t)(SWITCH_ON + position % 3);
	}
	return 0;
}

PARSER(per_call)
{
	if (options->report.per_call != PER_CALL_NONE && options->report.per_call != row->lowest)
		return fail(error, "choose one of --avg-total and --avg-self");
	options->report.per_call = (enum per_call)row->lowest;
	return 0;
}

PARSER(diff_policy)
{
	struct report_settings *report = &options->report;
	char *rest = pool_string(&options->pool, value);

	for (const char *word; (word = strsep(&rest, ","));) {
		bool is_on = !starts_with(word, "no-");

		word += is_on ? 0 : strlen("no-");
		if (equals(word, "abs"))
			report->sorts_by_signed_difference = !is_on;
		else if (equals(word, "percent"))
			report->shows_percentages = is_on;
		else if (equals(word, "full") || equals(word, "compact"))
			report->shows_both_sides = is_on == equals(word, "full");
		else
			return fail(error, "choose from abs, percent, full and compact, each with "
			                   "or without no-");
	}
	return 0;
}

PARSER(accept)
{
	return 0;
}

PARSER(missing)
{
	return fail(error, "tracery does not have this feature of uftrace; see doc/uftrace.md");
}

#define HEADING(title)                                                                             \
	{                                                                                          \
		.help = (title)                                                                    \
	}
#define PATTERN(name, letter, value, commands, help)                                               \
	{                                                                                          \
		name, letter, value, commands, patterns, help, .lowest = (letter)                  \
	}
#define ACCEPTED(name, value)                                                                      \
	{                                                                                          \
		name, 0, value, 0, accept, NULL, .offset = 0                                       \
	}
#define MISSING(name, letter, value)                                                               \
	{                                                                                          \
		name, letter, value, 0, missing, NULL, .offset = 0                                 \
	}

/* clang-format off */
const struct option_row option_table[] = {
	HEADING("What to record"),
	PATTERN("patch", 'P', "FUNC[@MODULE]", RECORDERS, "Hook FUNC without a rebuild; -P . hooks the whole executable"),
	PATTERN("unpatch", 'U', "FUNC[@MODULE]", RECORDERS, "Do not hook FUNC"),
	PATTERN("argument", 'A', "FUNC[@ARG,...]", RECORDERS, "Record arguments, as in foo@arg1,arg2/s,fparg1"),
	PATTERN("retval", 'R', "FUNC[@retval]", RECORDERS, "Record the result, as in foo@retval/f"),
	{ "auto-args", 'a', NULL, RECORDERS, flag, "Record the arguments and results that DWARF or libc describe", AT(wants_all_values) },
	{ "deref", 0, NULL, RECORDERS, flag, "With those, also record what pointers point to", AT(record.follows_pointers) },
	{ "max-string", 0, "BYTES", RECORDERS, count, "Cut strings after so many bytes (256)", AT(max_string), 1, MAX_STRING_LIMIT },
	{ "nest-libcall", 'l', NULL, RECORDERS, flag, "Also trace the calls that libraries make to each other", AT(record.plan.traces_nested_library_calls) },
	{ "force", 0, NULL, RECORDERS, flag, "Trace the library calls of a program that has nothing else to hook", AT(record.plan.is_forced) },
	{ "estimate-return", 'e', NULL, RECORDERS, flag, "Leave return addresses alone, and estimate when calls end", AT(record.plan.leaves_returns_alone) },
	{ "with-syms", 0, "DIR", RECORDERS, text, "Look in DIR for the symbols of stripped files", AT(record.plan.symbol_directory) },
	{ "signal", 0, "SIG@ACTION", RECORDERS, signal_actions, "On a signal to the program: trace_on, trace_off or finish", .offset = 0 },

	HEADING("Which calls to keep"),
	PATTERN("filter", 'F', "FUNC", RECORDERS | READERS, "Keep only FUNC and what it calls"),
	PATTERN("notrace", 'N', "FUNC", RECORDERS | READERS, "Drop FUNC and what it calls"),
	PATTERN("caller-filter", 'C', "FUNC", RECORDERS | READERS, "Keep only the call paths that reach FUNC"),
	PATTERN("hide", 'H', "FUNC", RECORDERS | READERS, "Drop FUNC itself, and keep what it calls"),
	PATTERN("loc-filter", 'L', "PATH[@hide]", RECORDERS | READERS, "Keep (or drop) the functions of a source file or directory"),
	{ "loc-filter-warning", 0, "PATH", 0, patterns, NULL, .lowest = 'L' },
	PATTERN("trigger", 'T', "FUNC@ACTION,...", RECORDERS | READERS, "Actions: filter notrace caller hide depth=N time=T size=N trace\ntrace_on trace_off finish backtrace color=C recover clear\ncallsite if:argN>V auto-args argN fpargN retval"),
	{ "depth", 'D', "N", RECORDERS | READERS, count, "Keep N levels of calls (all)", AT(depth), 1, INT32_MAX },
	{ "time-filter", 't', "TIME", RECORDERS | READERS, duration, "Drop calls shorter than TIME, as in 1.5ms", AT(min_time) },
	{ "size-filter", 'Z', "BYTES", RECORDERS | READERS, size, "Drop functions with less code than this", AT(min_size), 0, 512 << 20 },
	{ "time-range", 'r', "FROM~TO", READERS, time_range, "Keep a span of time, as in 1ms~2ms; bare numbers are timestamps", .offset = 0 },
	{ "tid", 0, "TID,...", READERS & ~LIVE, thread_ids, "Keep only these threads", .offset = 0 },
	{ "no-libcall", 0, NULL, RECORDERS | READERS, flag, "Drop calls to shared libraries", AT(has_no_library_calls) },
	{ "match", 0, "regex|glob|simple", RECORDERS | READERS, choice, "How FUNC is matched, if it is not a plain name (regex)", AT(match_style) },
	{ "trace", 0, "on|off", RECORDERS | READERS, tracing, "Whether tracing starts on, or waits for a trace_on trigger", .offset = 0 },
	{ "disable", 0, NULL, 0, flag, NULL, AT(starts_off) },

	HEADING("How to record"),
	{ "buffer", 'b', "SIZE", RECORDERS, size, "The buffer of each of the first 8 threads (4M); others get 1/16", AT(ring_size), 0, 256 << 20 },
	{ "clock", 0, "mono|mono_raw|boot|realtime", RECORDERS, choice, "The clock of the timestamps (mono)", AT(clock) },
	{ "no-tsc", 0, NULL, RECORDERS, flag, "Ask the system for each time, and not the CPU's counter: slower", AT(record.avoids_cycle_counter) },
	{ "no-randomize-addr", 0, NULL, RECORDERS, flag, "Run the program at the same addresses each time", AT(record.keeps_addresses) },
	{ "rt-prio", 0, "1..99", RECORDERS, count, "Run the recorder at this real-time priority", AT(realtime_priority), 1, 99 },
	{ "libmcount-path", 0, "DIR", RECORDERS, text, "Where libmcount.so is", AT(runtime_directory) },
	{ "library-path", 0, "DIR", 0, text, NULL, AT(runtime_directory) },
	{ "nop", 0, NULL, RECORDERS, flag, "Hook calls but save none, to see what the hooks cost", AT(record.discards_calls) },
	{ "time", 0, NULL, RECORDERS, flag, "Print how long the program ran", AT(shows_times) },
	{ "record", 0, NULL, LIVE, flag, "Keep the trace", AT(keeps_trace) },
	{ "report", 0, NULL, LIVE, flag, "Print a report before the replay", AT(reports_too) },

	HEADING("What to show"),
	{ "output-fields", 'f', "FIELD,...", REPLAYERS | REPORT | GRAPH, list, "The columns: a list, +LIST to add to the usual ones, all or none", AT(fields) },
	{ "format", 0, "normal|html|csv|chrome", READERS, format, "html for replay, report and graph; csv for report; chrome for dump", AT(format) },
	{ "chrome", 0, NULL, DUMP, constant, "Write JSON for Perfetto and chrome://tracing", AT(format), FORMAT_CHROME, 0 },
	{ "srcline", 0, NULL, RECORDERS | READERS, flag, "Record, or show, each function's file and line", AT(shows_sources) },
	{ "demangle", 0, "simple|full|no", READERS | INFO, demangling, "How C++ and Rust names are shown (simple)", AT(demangling) },
	{ "no-args", 0, NULL, REPLAYERS | DUMP, flag, "Leave out recorded arguments and results", AT(replay.omits_values) },
	{ "flat", 0, NULL, REPLAYERS, flag, "One line for each entry and exit, without indentation", AT(replay.is_flat) },
	{ "no-merge", 0, NULL, REPLAYERS, flag, "Show a call without callees on two lines too", AT(replay.keeps_leaves_apart) },
	{ "no-comment", 0, NULL, REPLAYERS, flag, "Leave out comments", AT(replay.omits_comments) },
	{ "no-callsite", 0, NULL, REPLAYERS, flag, "Leave out the call sites that the callsite trigger recorded", AT(replay.omits_call_sites) },
	{ "libname", 0, NULL, REPLAYERS, flag, "Show which library a call goes to", AT(replay.shows_libraries) },
	{ "column-view", 0, NULL, REPLAYERS, flag, "Indent each thread further than the one before", AT(has_column_view) },
	{ "column-offset", 0, "N", REPLAYERS, count, "By so many levels (8)", AT(column_offset), 0, 1024 },
	{ "task-newline", 0, NULL, REPLAYERS, flag, "Put a blank row where the thread changes", AT(replay.separates_tasks) },
	{ "sort", 's', "KEY,...", REPORT, list, "Sort by these columns, or by func (total)", AT(report.sort_keys) },
	{ "avg-total", 0, NULL, REPORT, per_call, "Show the average, shortest and longest total time", .lowest = PER_CALL_TOTAL },
	{ "avg-self", 0, NULL, REPORT, per_call, "The same for self time", .lowest = PER_CALL_SELF },
	{ "diff", 0, "DIR", REPORT, text, "Show how the trace in DIR differs: DIR's less this one's", AT(other_directory) },
	{ "diff-policy", 0, "POLICY,...", REPORT, diff_policy, "percent; full, to show both sides; no-abs, to sort with the sign", .offset = 0 },
	{ "sort-column", 0, "0|1|2", REPORT, choice, "Sort a diff by this trace, the other, or the difference (2)", AT(report.sort_side) },
	{ "task", 0, NULL, REPORT | GRAPH | INFO, flag, "Show threads in place of functions", AT(by_task) },
	{ "threads", 0, NULL, 0, flag, NULL, AT(by_task) },
	{ "symbols", 0, NULL, INFO, flag, "List the functions that the trace knows", AT(shows_symbols) },
	{ "unhooked", 0, NULL, INFO, flag, "List the functions that -P could not hook, with the reasons", AT(shows_unhooked) },
	{ "system", 0, NULL, INFO, flag, "Describe this machine; needs no trace", AT(shows_system) },

	HEADING("General"),
	{ "data", 'd', "DIR", ALL, text, "The trace's directory (tr.data)", AT(directory) },
	{ "color", 0, "auto|yes|no", READERS, color, "Colour; auto means on a terminal, unless NO_COLOR is set", AT(color) },
	{ "no-pager", 0, NULL, READERS | INFO, flag, "Do not use $PAGER on a terminal", AT(has_no_pager) },
	{ "opt-file", 0, "FILE", ALL, option_file, "Read more options from FILE", .offset = 0 },
	{ "logfile", 0, "FILE", ALL, text, "Append messages to FILE, and not to stderr", AT(log_file) },
	{ "verbose", 'v', NULL, RECORDERS, flag, "Print the closing summary even off a terminal", AT(is_verbose) },
	{ "debug", 0, NULL, 0, flag, NULL, AT(is_verbose) },
	{ "help", 'h', NULL, ALL, flag, "Show this help", AT(wants_help) },
	{ "usage", 0, NULL, 0, flag, NULL, AT(wants_usage) },
	{ "version", 'V', NULL, ALL, flag, "Show the version", AT(wants_version) },

	/* These ask for what is so anyway, or tune a design that is not ours. */
	ACCEPTED("no-event", NULL), ACCEPTED("no-sched", NULL), ACCEPTED("no-sched-preempt", NULL), ACCEPTED("event-full", NULL),
	ACCEPTED("kernel-skip-out", NULL), ACCEPTED("kernel-full", NULL), ACCEPTED("kernel-buffer", "SIZE"),
	ACCEPTED("libmcount-single", NULL), ACCEPTED("no-pltbind", NULL), ACCEPTED("max-stack", "N"), ACCEPTED("num-thread", "N"),
	ACCEPTED("debug-domain", "LIST"),

	MISSING("Event", 'E', "EVENT"), MISSING("list-event", 0, NULL), MISSING("watch", 'W', "WHAT"), MISSING("script", 'S', "FILE"),
	MISSING("kernel", 'k', NULL), MISSING("kernel-depth", 'K', "N"), MISSING("kernel-only", 0, NULL),
	MISSING("agent", 'g', NULL), MISSING("pid", 'p', "PID"), MISSING("keep-pid", 0, NULL),
	MISSING("host", 0, "HOST"), MISSING("port", 0, "N"), MISSING("run-cmd", 0, "COMMAND"),
	MISSING("flame-graph", 0, NULL), MISSING("graphviz", 0, NULL), MISSING("mermaid", 0, NULL), MISSING("sample-time", 0, "TIME"),
};
/* clang-format on */

const size_t option_count = COUNT_OF(option_table);
