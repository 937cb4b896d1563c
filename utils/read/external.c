#include "read/external.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/units.h"
#include "read/trace_private.h"
#include "read/values.h"

#define BLANKS " \t\f\v"

enum {
	MAX_FILE_SIZE = 256 << 20,
};

struct loading {
	struct trace *trace;
	uint32_t function;
	size_t bad_lines, first_bad_line;
};

/*
 * Returns false if the word is not a time. A comma may stand for the decimal point, and a colon may
 * follow.
 */
static bool parse_timestamp(char *word, uint64_t *time)
{
	size_t length = strspn(word, "0123456789.,");
	char *comma = strchr(word, ',');

	if (word[length] && !equals(word + length, ":"))
		return false;
	word[length] = '\0';
	if (comma)
		*comma = '.';
	return parse_time(word, SECOND, time);
}

static bool take_line(struct loading *loading, char *line, size_t number)
{
	struct trace *trace = loading->trace;
	struct external_event event = { .function = loading->function };
	AUTO_BUFFER struct buffer values = { 0 };

	line += strspn(line, BLANKS);
	if (!*line || *line == '#')
		return true;
	if (!parse_timestamp(strsep(&line, BLANKS), &event.time)) {
		if (!loading->bad_lines++)
			loading->first_bad_line = number;
		return true;
	}

	for (size_t length = line ? strlen(line) : 0; length && strchr(BLANKS, line[length - 1]);)
		line[--length] = '\0';
	encode_text(&values, line ? line + strspn(line, BLANKS) : "");
	event.values = values.failed ? NULL : pool_copy(&trace->pool, values.data, values.size);
	event.values_size = (uint32_t)values.size;
	event.line = (uint32_t)number;
	return event.values && ARRAY_PUSH(&trace->external_events, event);
}

static bool take_lines(struct loading *loading, char *text)
{
	text += starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	for (size_t number = 1; *text; number++) {
		char *end = text + strcspn(text, "\r\n");
		char *next = end + (starts_with(end, "\r\n") ? 2 : *end != '\0');

		*end = '\0';
		if (!take_line(loading, text, number))
			return false;
		text = next;
	}
	return true;
}

static int by_time_and_line(const void *left_event, const void *right_event)
{
	const struct external_event *left = left_event, *right = right_event;

	return left->time != right->time ? COMPARE(left->time, right->time)
	                                 : COMPARE(left->line, right->line);
}

/* Whether the events are so far from the run that their times must come from another clock. */
static bool is_off_the_clock(const struct trace *trace)
{
	const uint64_t slack = 3600 * SECOND;

	return trace->external_events.count &&
	       (trace->external_events.items[0].time > trace->last_time + slack ||
	        ARRAY_LAST(&trace->external_events).time + slack < trace->first_time);
}

static bool parse_file(struct trace *trace, const char *path, char *text)
{
	struct loading loading = { .trace = trace, .function = (uint32_t)trace->functions.count };
	struct trace_function function = { .name = EXTERNAL_EVENT,
		                           .library = "",
		                           .source = "",
		                           .module = MAX_MODULES,
		                           .kind = KIND_EVENT,
		                           .signature = &text_signature };

	if (!ARRAY_PUSH(&trace->functions, function) || !take_lines(&loading, text))
		return false;
	ARRAY_SORT(&trace->external_events, by_time_and_line);
	return (!loading.bad_lines ||
	        trace_warn(trace,
	                   "%s, line %zu: a line must start with a time in seconds, as in '%.6f "
	                   "cache warmed' (lines left out: %zu)",
	                   path, loading.first_bad_line, (double)trace->first_time / SECOND,
	                   loading.bad_lines)) &&
	       (!is_off_the_clock(trace) ||
	        trace_warn(trace,
	                   "the times in %s are far from the run's; they must be on the trace's "
	                   "clock, which 'tracery replay -f time' shows",
	                   path));
}

bool load_external_events(struct trace *trace)
{
	const char *path = pool_printf(&trace->pool, "%s/" EXTERNAL_FILE, trace->path);
	AUTO_BUFFER struct buffer text = { 0 };
	struct stat status;

	if (!path)
		return false;
	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return true;
	if (buffer_read_file(&text, path, MAX_FILE_SIZE) < 0)
		return trace_warn(trace, "cannot read %s: %s", path, strerror(errno));
	if (strlen(buffer_text(&text)) < text.size)
		return trace_warn(
			trace, "%s is left out, as it is not plain text; save it as UTF-8", path);
	return !text.failed && parse_file(trace, path, (char *)text.data);
}

struct external_run external_run_of(const struct trace *trace, uint32_t task, uint64_t from,
                                    uint64_t to)
{
	size_t first = PARTITION_POINT(event, &trace->external_events, event->time < from);
	size_t end = PARTITION_POINT(event, &trace->external_events, event->time < to);

	return first < end ? (struct external_run){ trace->external_events.items + first,
		                                    trace->external_events.items + end, task }
	                   : (struct external_run){ 0 };
}

static bool put_external_events(struct external_run *run, uint64_t before, uint32_t stack,
                                uint32_t depth, event_list *out)
{
	for (; run->next < run->end && run->next->time < before; run->next++) {
		struct event entry = { .time = run->next->time,
			               .start = run->next->time,
			               .values = run->next->values,
			               .values_size = run->next->values_size,
			               .function = run->next->function,
			               .depth = depth,
			               .stack = stack,
			               .task = run->task };

		if (!push_instant(out, &entry))
			return false;
	}
	return true;
}

bool merge_external_events(struct external_run *run, const event_list *in, bool is_at_end,
                           event_list *out)
{
	out->count = 0;
	FOR_EACH(event, in)
		if (!put_external_events(run, event->time, event->stack,
		                         event->depth + (event->kind == EVENT_EXIT), out) ||
		    !ARRAY_PUSH(out, *event))
			return false;
	return !is_at_end || put_external_events(run, UINT64_MAX, 0, 0, out);
}
