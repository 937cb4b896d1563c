/*
 * Chrome's trace event JSON. The format has tracks only for threads, so each other track gets a
 * thread id that no real thread has.
 */
#include "base/text.h"
#include "base/units.h"
#include "export/timeline/timeline.h"
#include "text/json.h"
#include "text/timing.h"
#include "text/value_text.h"

#define FRACTION_AND_PHASE "???,\"ph\":\"?"

enum {
	PID_LIMIT = 1 << 22 /* the limit of Linux */
};

struct chrome {
	struct buffer *out;
	struct view *view;
	const struct dump_settings *settings;
	bool has_events, has_arguments;

	/*
	 * The cached text of an event up to its name. Within one microsecond only four of its bytes
	 * change.
	 */
	struct buffer head;
	uint32_t track;
	uint64_t microsecond;
	size_t fraction_at;

	struct buffer timings[TIMING_ESTIMATED + 1]; /* cached too: most ends have one */
};

static int32_t tid_of(const struct track *track)
{
	return is_thread_track(track) ? track->task->tid : (int32_t)(PID_LIMIT + track->id);
}

static void put_label(struct chrome *chrome, const char *kind, int32_t pid, int32_t tid,
                      const char *name)
{
	buffer_printf(chrome->out,
	              "%s{\"ts\":0,\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"name\":\"%s\",\"args\":{"
	              "\"name\":",
	              chrome->has_events ? ",\n" : "", pid, tid, kind);
	put_json_text(chrome->out, name);
	buffer_put_text(chrome->out, "}}");
	chrome->has_events = true;
}

static void add_track(void *context, const struct track *track, const char *name)
{
	if (name)
		put_label(context, "thread_name", track->task->pid, tid_of(track), name);
}

static void put_argument(void *context, const char *key, const struct buffer *text)
{
	struct chrome *chrome = context;

	buffer_put_text(chrome->out, chrome->has_arguments ? ",\"" : ",\"args\":{\"");
	buffer_put_text(chrome->out, key);
	buffer_put_text(chrome->out, "\":\"");
	put_json(chrome->out, text->data, text->size);
	buffer_put_byte(chrome->out, '"');
	chrome->has_arguments = true;
}

static void put_arguments(struct chrome *chrome, const struct track_event *track_event)
{
	AUTO_BUFFER struct buffer source = { 0 };

	chrome->has_arguments = false;
	describe_track_event(chrome->view, chrome->settings, track_event, put_argument, chrome);
	if (chrome->settings->shows_sources && track_event->kind == TRACK_EVENT_BEGIN &&
	    put_source(&source, view_function(chrome->view, track_event->event->function)))
		put_argument(chrome, "srcline", &source);
	buffer_put_text(chrome->out, chrome->has_arguments ? "}" : "");
}

static void put_timing(struct chrome *chrome, const struct track_event *track_event)
{
	struct buffer *text = &chrome->timings[timing_of(track_event->event)];

	if (UNLIKELY(!text->size)) {
		buffer_printf(text, ",\"args\":{\"timing\":\"%s\"}",
		              timing_name(timing_of(track_event->event)));
		chrome->out->failed |= text->failed;
	}
	buffer_put(chrome->out, text->data, text->size);
}

static void renew_head(struct chrome *chrome, const struct track_event *track_event)
{
	struct buffer *head = &chrome->head;

	chrome->track = track_event->track.id;
	chrome->microsecond = track_event->time / MICROSECOND;
	head->size = 0;
	buffer_put_text(head, ",\n{\"ts\":");
	put_decimal(head, chrome->microsecond);
	chrome->fraction_at = head->size + 1;
	buffer_put_text(head, "." FRACTION_AND_PHASE "\",\"pid\":");
	put_signed(head, track_event->track.task->pid);
	buffer_put_text(head, ",\"tid\":");
	put_signed(head, tid_of(&track_event->track));
	buffer_put_text(head, ",\"name\":\"");
	chrome->out->failed |= head->failed;
}

static void put_head(struct chrome *chrome, const struct track_event *track_event)
{
	struct buffer *out = chrome->out;
	unsigned fraction = track_event->time % MICROSECOND;

	/* The curves of the heap have no track id, so nothing is kept for them. */
	if (!track_event->track.id || track_event->track.id != chrome->track ||
	    track_event->time / MICROSECOND != chrome->microsecond)
		renew_head(chrome, track_event);
	buffer_put(out, chrome->head.data, chrome->head.size);
	if (UNLIKELY(out->failed))
		return;

	uint8_t *blanks = out->data + out->size - chrome->head.size + chrome->fraction_at;
	blanks[0] = (uint8_t)('0' + fraction / 100);
	blanks[1] = '0' + fraction / 10 % 10;
	blanks[2] = '0' + fraction % 10;
	blanks[strlen(FRACTION_AND_PHASE) - 1] = (uint8_t) "BEiC"[track_event->kind];
}

static void add_track_event(void *context, const struct track_event *track_event)
{
	struct chrome *chrome = context;
	struct buffer *out = chrome->out;

	put_head(chrome, track_event);
	if (UNLIKELY(track_event->name->has_quotes))
		put_json(out, track_event->name->text, track_event->name->length);
	else
		buffer_put(out, track_event->name->text, track_event->name->length);
	buffer_put_byte(out, '"');
	if (UNLIKELY(track_event->category))
		buffer_printf(out, ",\"cat\":\"%s\"", track_event->category);
	if (UNLIKELY(track_event->kind == TRACK_EVENT_COUNTER))
		buffer_printf(out, ",\"args\":{\"value\":%jd}", (intmax_t)track_event->count);
	else if (has_only_timing(track_event))
		put_timing(chrome, track_event);
	else if (UNLIKELY(has_details(track_event) || chrome->settings->shows_sources))
		put_arguments(chrome, track_event);
	buffer_put_byte(out, '}');
}

/* Each end is bound to the slice that encloses it. */
static void add_arrow(void *context, const struct arrow *arrow)
{
	struct chrome *chrome = context;

	for (size_t end = 0; end < COUNT_OF(arrow->ends); end++)
		buffer_printf(chrome->out,
		              ",\n{\"ts\":%llu.%03llu,\"ph\":\"%c\",\"pid\":%d,\"tid\":%d,\"name\":"
		              "\"%s\",\"cat\":\"wait\",\"id\":%u,\"bp\":\"e\"}",
		              arrow->ends[end].time / MICROSECOND,
		              arrow->ends[end].time % MICROSECOND, "sf"[end],
		              arrow -> ends[end].task->pid, arrow->ends[end].task->tid, arrow->name,
		              arrow->id);
}

int dump_chrome(struct output *output, struct view *view, const struct dump_settings *settings,
                struct error *error)
{
	static const char *const metadata[][2] = { { "version", "program version" },
		                                   { "recorded_time", "recorded on" },
		                                   { "command_line", "cmdline" } };
	struct buffer *out = &output->text;
	struct chrome chrome = { .out = out, .view = view, .settings = settings };

	buffer_put_text(out, "{\"traceEvents\":[\n");
	FOR_EACH(task, trace_tasks(view_trace(view))) {
		const struct task_record *record = &task->record;
		AUTO_BUFFER struct buffer name = { 0 };

		if (!view_shows_task(view, task))
			continue;
		buffer_printf(&name, "[%d] %s", record->tid, record->name);
		if (record->pid == record->tid)
			put_label(&chrome, "process_name", record->pid, record->tid,
			          buffer_text(&name));
		put_label(&chrome, "thread_name", record->pid, record->tid, buffer_text(&name));
	}

	int status = write_timeline(
		output, view, settings,
		&(struct timeline_format){ add_track, add_track_event, add_arrow, true, &chrome },
		error);
	buffer_free(&chrome.head);
	for (size_t i = 0; i < COUNT_OF(chrome.timings); i++)
		buffer_free(&chrome.timings[i]);
	buffer_put_text(out, "\n], \"displayTimeUnit\": \"ns\", \"metadata\": {\n");
	for (size_t i = 0; i < COUNT_OF(metadata); i++) {
		buffer_printf(out, "\"%s\":", metadata[i][0]);
		put_json_text(out, trace_info(view_trace(view), metadata[i][1]));
		buffer_put_text(out, i + 1 < COUNT_OF(metadata) ? ",\n" : "\n} }\n");
	}
	return status;
}
