/* The waits that a view shows, each with the call path in which its thread slept. */
#pragma once

#include "analysis/path_table.h"
#include "analysis/wait_causes.h"
#include "read/view.h"

struct shown_wait {
	const struct wait *wait;
	uint32_t task, path;
	struct trace_times times; /* its part within the view's range */
};

typedef ARRAY(struct shown_wait) shown_waits;

#define ALL_CAUSES ((1U << CAUSE_COUNT) - 1)

/* The part of these times that is in the view's range. It may be empty. */
static inline struct trace_times times_in_range(const struct view *view, uint64_t from, uint64_t to)
{
	const struct view_settings *settings = view_settings(view);

	from = MAX(from, settings->from);
	return (struct trace_times){ from, MAX(from, settings->to ? MIN(to, settings->to) : to) };
}

static inline uint64_t length_of_times(struct trace_times times)
{
	return times.last - times.first;
}

/*
 * A wait is shown if the filters show its innermost call. `wanted` has a bit for each cause. False
 * when memory runs out.
 */
bool list_shown_waits(struct view *view, const struct wait_causes *causes, unsigned wanted,
                      struct path_table *paths, shown_waits *waits);
