#include "read/window.h"

static bool reopen_calls(struct window *window, event_list *out)
{
	window->has_begun = true;
	FOR_EACH(call, &window->open) {
		call->entry.time = window->from;
		call->entry.flags = (call->entry.flags & ~EVENT_SEAM) | EVENT_REOPENED;
		call->entry.values = NULL;
		call->entry.values_size = 0;
		call->children = 0;
		if (!ARRAY_PUSH(out, call->entry))
			return false;
	}
	return true;
}

/* For a time up to the last one that is decoded. A pause shows only once it has ended. */
static uint64_t pauses_at(const struct pause_sums *pauses, uint64_t time)
{
	uint64_t sum = pauses->before_decoded;

	FOR_EACH(event, pauses->decoded) {
		if (event->kind != EVENT_ENTRY)
			continue;
		if (event->time > time)
			return MAX(sum, event->total - MIN(event->time - time, event->total));
		sum = event->total;
	}
	return sum;
}

void window_watch_pauses(struct window *window, const event_list *decoded)
{
	struct pause_sums *pauses = &window->pauses;
	size_t end = decoded->count;

	pauses->decoded = decoded;
	pauses->before_decoded = pauses->last_entry.total;
	if (pauses->last_entry.time <= window->from)
		pauses->at_from = pauses_at(pauses, window->from);
	if (pauses->last_entry.time <= window->to)
		pauses->at_to = end && ARRAY_LAST(decoded).time > window->to
		                        ? pauses_at(pauses, window->to)
		                        : 0;
	while (end && decoded->items[end - 1].kind != EVENT_ENTRY)
		end--;
	if (end)
		pauses->last_entry = decoded->items[end - 1];
}

/* The exit has the part of its length that is in the range. `so_far` is the sum of all pauses. */
static void take_out_pauses(const struct pause_sums *pauses, const struct window_call *call,
                            struct event *exit, uint64_t so_far)
{
	uint64_t before = MAX(call->entry.total, pauses->at_from);
	uint64_t after = !(exit->flags & EVENT_CLIPPED) ? so_far
	                 : pauses->at_to                ? pauses->at_to
	                                                : pauses_at(pauses, exit->time);

	if (after <= before)
		return;
	exit->total = MAX(exit->total - MIN(after - before, exit->total), call->children);
	exit->flags |= CALL_ADJUSTED;
}

static void close_call(struct window *window, struct event *exit)
{
	const struct window_call *call = &window->open.items[--window->open.count];

	if (exit->start < window->from || (exit->flags & EVENT_CLIPPED)) {
		uint64_t pauses = exit->time - exit->total - call->origin;

		exit->total = exit->time - MIN(call->entry.time, exit->time);
		if (window->pauses.decoded)
			take_out_pauses(&window->pauses, call, exit, pauses);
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
		exit.flags = (exit.flags & (CALL_INHERITED | CALL_UNTIMED)) | EVENT_CLIPPED;
		exit.time = window->to;
		exit.values = NULL;
		exit.values_size = 0;
		close_call(window, &exit);
		if (!ARRAY_PUSH(out, exit))
			return false;
	}
	return true;
}

static uint64_t origin_of(const struct event *entry)
{
	return entry->time - entry->total - (entry->time != entry->start ? entry->self : 0);
}

bool window_pass(struct window *window, const event_list *in, event_list *out)
{
	out->count = 0;
	FOR_EACH(event, in) {
		if (event->time > window->to)
			return window_end(window, out);
		if (!window->has_begun && event->time >= window->from && !reopen_calls(window, out))
			return false;
		if (event->kind == EVENT_ENTRY &&
		    !ARRAY_PUSH(&window->open, (struct window_call){ *event, 0, origin_of(event) }))
			return false;
		if (!ARRAY_PUSH(out, *event))
			return false;
		if (event->kind == EVENT_EXIT)
			close_call(window, &ARRAY_LAST(out));
		if (UNLIKELY(event->flags & EVENT_SKIPPED) && window->open.count)
			ARRAY_LAST(&window->open).children += event->total;
		out->count -= !window->has_begun;
	}
	return true;
}
