/*
 * The text of pseudo calls, which are stored like calls but shown differently: events, marks and
 * times off the CPU.
 */
#pragma once

#include "read/event.h"
#include "read/names.h"

static inline bool is_pseudo_call(const struct trace_function *function)
{
	return has_trait(function, TRAIT_INSTANT | TRAIT_OFF_CPU);
}

/*
 * A time off the CPU has one name when it is shown as a whole, and another for each of its ends.
 * Returns NULL for the exit of an instant, which is not shown.
 */
const char *pseudo_call_name(struct names *names, const struct event *event, bool is_whole);

/* "major=0 minor=12". False if there is none. */
bool put_pseudo_call_data(struct buffer *out, const struct trace *trace, const struct event *event);

/* "NAME (DATA)" or the like. False if the event is not shown. */
bool put_pseudo_call(struct buffer *out, struct names *names, const struct event *event,
                     bool is_whole);
