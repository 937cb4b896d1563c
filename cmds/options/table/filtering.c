#include "rows.h"

PARSER(tracing)
{
	value = value ? value : "off"; /* --disable */
	options->has_tracing = true;
	options->starts_off = is_no(value);
	return is_yes(value) || is_no(value) ? 0 : fail(error, "choose from on|off");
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

/* clang-format off */
static const struct option_row rows[] = {
	PATTERN("filter", 'F', "FUNC", RECORDERS | READERS, "Keep only FUNC and what it calls"),
	PATTERN("notrace", 'N', "FUNC", RECORDERS | READERS, "Drop FUNC and what it calls"),
	PATTERN("caller-filter", 'C', "FUNC", RECORDERS | READERS, "Keep only the call paths that reach FUNC"),
	PATTERN("hide", 'H', "FUNC", RECORDERS | READERS, "Drop FUNC itself, and keep what it calls"),
	PATTERN("loc-filter", 'L', "PATH[@hide]", RECORDERS | READERS, "Keep (or drop) the functions of a source file or directory"),
	{ "loc-filter-warning", 0, "PATH", 0, take_patterns, NULL, .lowest = 'L' },
	PATTERN("trigger", 'T', "FUNC@ACTION,...", RECORDERS | READERS, "Actions: filter notrace caller hide depth=N time=T size=N trace\ntrace_on trace_off finish backtrace color=C clear\ncallsite if:argN>V auto-args argN fpargN retval\nread=proc/statm|page-fault|pmu-cycle|pmu-cache|pmu-branch snapshot[=T]"),
	{ "depth", 'D', "N", RECORDERS | READERS, take_count, "Keep N levels of calls (all)", AT(depth), 1, INT32_MAX },
	{ "time-filter", 't', "TIME", RECORDERS | READERS, take_duration, "Drop calls shorter than TIME, as in 1.5ms", AT(min_time) },
	{ "size-filter", 'Z', "BYTES", RECORDERS | READERS, take_size, "Drop functions with less code than this", AT(min_size), 0, 512 << 20 },
	{ "time-range", 'r', "FROM~TO", READERS, time_range, "Keep a span of time, as in 1ms~2ms; bare numbers are timestamps", .offset = 0 },
	{ "tid", 0, "TID,...", READERS & ~LIVE, thread_ids, "Keep only these threads", .offset = 0 },
	{ "no-libcall", 0, NULL, RECORDERS | READERS, take_flag, "Drop calls to shared libraries", AT(has_no_library_calls) },
	{ "match", 0, "regex|glob|simple", RECORDERS | READERS, take_choice, "How FUNC is matched, if it is not a plain name (regex)", AT(match_style) },
	{ "trace", 0, "on|off", RECORDERS | READERS, tracing, "Whether tracing starts on, or waits for a trace_on trigger", .offset = 0 },
	{ "disable", 0, NULL, 0, tracing, NULL, .offset = 0 },
};
/* clang-format on */

SECTION(filtering, "Which calls to keep");
