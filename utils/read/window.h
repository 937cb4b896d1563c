/*
 * Cuts one task's events to a range of time. Of a call that extends beyond the range, only the part
 * inside counts.
 */
#pragma once

#include "read/event.h"

struct window_call {
	struct event entry;
	uint64_t children;
};

struct window {
	uint64_t from, to;
	ARRAY(struct window_call) open;
	bool has_begun, has_ended;
};

/* Replaces the contents of `out`. False when memory runs out. */
bool window_pass(struct window *window, const event_list *in, event_list *out);

/* Appends exits for the calls that are open, once no more events can fall in the range. */
bool window_end(struct window *window, event_list *out);
