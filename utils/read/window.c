#include "read/window.h"

static bool reopen_calls(struct window *window, event_list *out)
{
	window->has_begun = true;
	FOR_EACH(call, &window->open) {
		call->entry.time = window->from;
		call->entry.flags = (call->entry.flags & ~EVENT_SEAM) | EVENT_REOPENED;
		call->entry.values = NULL;
		call->children = 0;
		if (!ARRAY_PUSH(out, call->entry))
			return false;
	}
	return true;
}

static void close_call(struct window *window, struct event *exit)
{
	const struct window_call *call = &window->open.items[--window->open.count];

	if (exit->start < window->from || (exit->flags & EVENT_CLIPPED)) {
		exit->total = exit->time - MIN(call->entry.time, exit->time);
		exit->self = exit->total - MIN(call->children, exit->total);
	}
	if (window->open.count)
		ARRAY_LAST(&window->open).children += exit->total;
}

bool window_end(struct window *window, event_list *out)
{
	if (!window->has_begun && !reopen_calls(window, out))
		return false;
	window->has_ended = true;
	while (window->open.count) {
		struct event exit = ARRAY_LAST(&window->open).entry;

		exit.kind = EVENT_EXIT;
		exit.flags = (exit.flags & CALL_INHERITED) | EVENT_CLIPPED;
		exit.time = window->to;
		exit.values = NULL;
		close_call(window, &exit);
		if (!ARRAY_PUSH(out, exit))
			return false;
	}
	return true;
}

bool window_pass(struct window *window, const event_list *in, event_list *out)
{
	out->count = 0;
	FOR_EACH(next, in) {
		struct event event = *next;

		if (event.time > window->to)
			return window_end(window, out);
		if (!window->has_begun && event.time >= window->from && !reopen_calls(window, out))
			return false;
		if (event.kind == EVENT_ENTRY &&
		    !ARRAY_PUSH(&window->open, (struct window_call){ event, 0 }))
			return false;
		if (event.kind == EVENT_EXIT)
			close_call(window, &event);
		if (window->has_begun && !ARRAY_PUSH(out, event))
			return false;
	}
	return true;
}
