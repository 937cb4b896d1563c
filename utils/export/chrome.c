/*
 * Times count from the start of the trace, since a viewer's doubles lose nanoseconds at large
 * values. A fiber shows on the thread that runs it, as one slice for each time that it ran.
 */
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"
#include "export/dump.h"
#include "export/spans.h"
#include "export/value_text.h"

struct chrome {
	struct view *view;
	const struct dump_settings *settings;
};

static void put_json_text(struct buffer *out, const char *untrusted)
{
	AUTO_BUFFER struct buffer printable = { 0 };

	put_printable(&printable, untrusted, strlen(untrusted));
	put_json(out, printable.data, printable.size);
}

static void put_label(struct buffer *out, const char *kind, const struct task_record *task,
                      bool is_first)
{
	buffer_printf(out,
	              "%s{\"ts\":0,\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"name\":\"%s\",\"args\":{"
	              "\"name\":\"[%d] ",
	              is_first ? "" : ",\n", task->pid, task->tid, kind, task->tid);
	put_json_text(out, task->name);
	buffer_put_text(out, "\"}}");
}

static void put_argument(struct buffer *out, bool *has_any, const char *key,
                         const struct buffer *text)
{
	buffer_printf(out, "%s\"%s\":\"", *has_any ? "," : ",\"args\":{", key);
	put_json(out, text->data, text->size);
	buffer_put_byte(out, '"');
	*has_any = true;
}

static void put_arguments(const struct chrome *chrome, struct buffer *out,
                          const struct event *event)
{
	const struct trace *trace = chrome->view->trace;
	bool is_entry = event->kind == EVENT_ENTRY, has_any = false;
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_put_text(&text, is_entry ? "(" : "");
	if (!chrome->settings->omits_values && put_event_values(&text, trace, event)) {
		buffer_put_text(&text, is_entry ? ")" : "");
		put_argument(out, &has_any, is_entry ? "arguments" : "retval", &text);
	}
	text.size = 0;
	if (chrome->settings->shows_sources && is_entry &&
	    put_source(&text, &trace->functions.items[event->function]))
		put_argument(out, &has_any, "srcline", &text);
	text.size = 0;
	if (put_event_call_site(&text, trace, event))
		put_argument(out, &has_any, "callsite", &text);
	text.size = 0;
	buffer_put_text(&text, event->flags & CALL_UNWOUND      ? "unwound"
	                       : event->flags & CALL_UNFINISHED ? "unfinished"
	                       : event->flags & EVENT_SUSPENDED ? "suspended"
	                       : event->flags & EVENT_REOPENED  ? "resumed"
	                                                        : "");
	if (text.size)
		put_argument(out, &has_any, is_entry ? "begin" : "end", &text);
	buffer_put_text(out, has_any ? "}" : "");
}

static void put_events(void *context, struct buffer *out, const struct batch *batch)
{
	const struct chrome *chrome = context;
	const struct trace *trace = chrome->view->trace;
	const struct task_record *task = &trace->tasks.items[batch->begin->task].record;
	char ids[64];
	size_t ids_length = (size_t)snprintf(
		ids, sizeof(ids), "\",\"pid\":%d,\"tid\":%d,\"name\":\"", task->pid, task->tid);

	for (const struct event *event = batch->begin; event < batch->end; event++) {
		const struct name *name = name_of(&chrome->view->names, event->function);
		uint64_t time = event->time - trace->first_time;

		if (UNLIKELY(event->flags & EVENT_SEAM))
			continue;
		buffer_put_text(out, ",\n{\"ts\":");
		put_decimal(out, time / MICROSECOND);
		buffer_put_byte(out, '.');
		put_padded(out, time % MICROSECOND, 3, '0');
		buffer_put_text(out, ",\"ph\":\"");
		buffer_put_byte(out, (uint8_t) "BEi"[event->kind]);
		buffer_put(out, ids, ids_length);
		if (UNLIKELY(event->kind == EVENT_GAP))
			buffer_put_text(out, "LOST records");
		else
			(name->has_quotes ? put_json : buffer_put)(out, name->text, name->length);
		buffer_put_byte(out, '"');
		if (UNLIKELY(event->values || event->flags || chrome->settings->shows_sources))
			put_arguments(chrome, out, event);
		buffer_put_byte(out, '}');
	}
}

int dump_chrome(struct output *output, struct view *view, const struct dump_settings *settings,
                struct error *error)
{
	static const char *const metadata[][2] = { { "version", "program version" },
		                                   { "recorded_time", "recorded on" },
		                                   { "command_line", "cmdline" } };
	struct chrome chrome = { view, settings };
	struct buffer *out = &output->text;
	bool is_first = true;

	buffer_put_text(out, "{\"traceEvents\":[\n");
	FOR_EACH(task, &view->trace->tasks) {
		if (!view_shows_task(view, task))
			continue;
		if (task->record.pid == task->record.tid)
			put_label(out, "process_name", &task->record, is_first);
		put_label(out, "thread_name", &task->record,
		          is_first && task->record.pid != task->record.tid);
		is_first = false;
	}
	if (write_spans(output, view, &(struct span_format){ NULL, put_events, &chrome }, error) <
	    0)
		return -1;
	buffer_put_text(out, "\n], \"displayTimeUnit\": \"ns\", \"metadata\": {\n");
	for (size_t i = 0; i < COUNT_OF(metadata); i++) {
		buffer_printf(out, "\"%s\":\"", metadata[i][0]);
		put_json_text(out, trace_info(view->trace, metadata[i][1]));
		buffer_put_text(out, i + 1 < COUNT_OF(metadata) ? "\",\n" : "\"\n} }\n");
	}
	return 0;
}
