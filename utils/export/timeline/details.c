#include "base/units.h"
#include "export/timeline/timeline.h"
#include "text/pseudo_call.h"
#include "text/timing.h"
#include "text/value_text.h"

static const char *oddity_of(const struct event *event)
{
	return event->flags & CALL_UNWOUND      ? "unwound"
	       : event->flags & CALL_UNFINISHED ? "unfinished"
	       : event->flags & EVENT_SUSPENDED ? "suspended"
	       : event->flags & EVENT_REOPENED  ? "resumed"
	                                        : "";
}

void describe_track_event(const struct view *view, const struct dump_settings *settings,
                          const struct track_event *track_event,
                          void (*add)(void *context, const char *key, const struct buffer *text),
                          void *context)
{
	const struct event *event = track_event->event;
	bool is_begin = track_event->kind == TRACK_EVENT_BEGIN,
	     is_end = track_event->kind == TRACK_EVENT_END;
	AUTO_BUFFER struct buffer text = { 0 };

	if (track_event->kind == TRACK_EVENT_INSTANT) {
		if (put_pseudo_call_data(&text, view_trace(view), event))
			add(context, "data", &text);
		return;
	}
	if (is_end && (event->flags & CALL_TIMING)) {
		const char *name = timing_name(timing_of(event));

		add(context, "timing",
		    &(struct buffer){ .data = (uint8_t *)name, .size = strlen(name) });
		if (has_only_timing(track_event))
			return;
	}
	buffer_put_text(&text, is_begin ? "(" : "");
	if (!settings->omits_values && put_event_values(&text, view_trace(view), event)) {
		buffer_put_text(&text, is_begin ? ")" : "");
		add(context, is_begin ? "arguments" : "retval", &text);
	}
	text.size = 0;
	if (put_event_call_site(&text, view_trace(view), event))
		add(context, "callsite", &text);
	text.size = 0;
	buffer_put_text(&text, oddity_of(event));
	if (text.size)
		add(context, is_end ? "end" : "begin", &text);
	if (track_event->paused) {
		text.size = 0;
		put_decimal(&text, track_event->paused);
		add(context, "paused_ns", &text);
	}
}
