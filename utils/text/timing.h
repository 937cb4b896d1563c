/* The words that tell estimated times from measured ones. */
#pragma once

#include "read/event.h"
#include "read/trace.h"

/* "measured", "adjusted" or "estimated". */
const char *timing_name(enum timing timing);

/* The same for a call that is untimed or has untimed calls inside, and else "". */
static inline const char *timing_remark(const struct event *exit)
{
	return exit->flags & CALL_TIMING ? timing_name(timing_of(exit)) : "";
}

/* " (estimated)" or " (adjusted)" after a name, or nothing. */
void put_timing_mark(struct buffer *out, enum timing timing);

/* "about 97.3%". It and the next two append nothing if all calls of the trace are timed. */
void put_untimed_share(struct buffer *out, const struct trace *trace);

/* A sentence on the trace's untimed calls. Returns whether it has any. */
bool put_estimates_note(struct buffer *out, const struct trace *trace);

/* That sentence as a line, with the value of -f that shows them, which may be NULL. */
void remark_on_estimates(struct buffer *remarks, const struct trace *trace, const char *fields);

/* Whether the last two have anything to say. */
bool has_estimates(const struct trace *trace);
