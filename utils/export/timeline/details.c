#include "base/units.h"
#include "export/timeline/timeline.h"
#include "text/happening.h"
#include "text/value_text.h"

static const char *oddity_of(const struct event *event)
{
	return event->flags & CALL_UNWOUND      ? "unwound"
	       : event->flags & CALL_UNFINISHED ? "unfinished"
	       : event->flags & EVENT_SUSPENDED ? "suspended"
	       : event->flags & EVENT_REOPENED  ? "resumed"
	                                        : "";
}

void describe_moment(const struct view *view, const struct dump_settings *settings,
                     const struct moment *moment,
                     void (*add)(void *context, const char *key, const struct buffer *text),
                     void *context)
{
	const struct event *event = moment->event;
	bool is_begin = moment->kind == MOMENT_BEGIN, is_end = moment->kind == MOMENT_END;
	AUTO_BUFFER struct buffer text = { 0 };

	if (moment->kind == MOMENT_INSTANT) {
		if (put_happening_data(&text, view->trace, event))
			add(context, "data", &text);
		return;
	}
	buffer_put_text(&text, is_begin ? "(" : "");
	if (!settings->omits_values && put_event_values(&text, view->trace, event)) {
		buffer_put_text(&text, is_begin ? ")" : "");
		add(context, is_begin ? "arguments" : "retval", &text);
	}
	text.size = 0;
	if (put_event_call_site(&text, view->trace, event))
		add(context, "callsite", &text);
	text.size = 0;
	buffer_put_text(&text, oddity_of(event));
	if (text.size)
		add(context, is_end ? "end" : "begin", &text);
	if (moment->paused) {
		text.size = 0;
		put_decimal(&text, moment->paused);
		add(context, "paused_ns", &text);
	}
}
