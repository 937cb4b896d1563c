/*
 * Cuts one task's events to a range of time. Of a call that extends beyond the range, only the part
 * inside counts.
 */
#pragma once

#include "read/event.h"

struct window_call {
	struct event entry;
	uint64_t children;
	uint64_t origin; /* the time less all pauses, at which its total time was 0 */
};

/* The sum of all pauses up to several moments. */
struct pause_sums {
	const event_list *decoded; /* NULL without window_watch_pauses() */
	struct event last_entry;   /* that was decoded */
	uint64_t before_decoded, at_from;
	uint64_t at_to; /* 0 until the decoder has passed that time */
};

struct window {
	struct pause_sums pauses;
	uint64_t from, to;
	ARRAY(struct window_call) open;
	bool has_begun, has_ended;
};

/* Replaces the contents of `out`. False when memory runs out. */
bool window_pass(struct window *window, const event_list *in, event_list *out);

/* Appends exits for the calls that are open, once no more events can fall in the range. */
bool window_end(struct window *window, event_list *out);

/*
 * A trace with untimed calls has the hooks' time as pauses everywhere, so the calls that are cut
 * must lose theirs. Pass each batch before any filter, and keep it until the next call.
 */
void window_watch_pauses(struct window *window, const event_list *decoded);
