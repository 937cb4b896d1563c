/* The mark on a function that was unhooked in mid-run, and whose later calls are missing. */
#pragma once

#include "analysis/trace_facts.h"
#include "base/units.h"

/*
 * Converts `unhooked_at` to a time since the start of the run. The result is 0 only if
 * `unhooked_at` is.
 */
static inline uint64_t unhooked_after(const struct trace *trace, uint64_t unhooked_at)
{
	return unhooked_at ? MAX(time_into(trace, unhooked_at), 1) : 0;
}

static inline void put_time_mark(struct buffer *out, const char *what, uint64_t time)
{
	if (!time)
		return;
	buffer_printf(out, " (%s after ", what);
	put_short_duration(out, time);
	buffer_put_byte(out, ')');
}

static inline void put_partial_mark(struct buffer *out, uint64_t time)
{
	put_time_mark(out, "partial: unhooked", time);
}
