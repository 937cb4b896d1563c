/* How the times of many calls are spread. */
#pragma once

#include "read/event.h"

/* Statistics of one kind of time, total or self, over many calls. */
struct time_stats {
	/* How many of the times rest on untimed calls. Of total times, it needs no spreads. */
	uint64_t estimates;
	uint64_t sum;
	uint64_t min, max;
	uint64_t min_start, max_start; /* when the shortest and the longest call began */
	double sum_of_squares;
	uint64_t taken_out; /* of total times: about how much was left out as the hooks' time */
};

static inline void time_stats_add(struct time_stats *spread, bool is_first, uint64_t time,
                                  uint64_t start)
{
	spread->sum += time;
	spread->sum_of_squares += (double)(int64_t)time * (double)(int64_t)time;
	if (UNLIKELY(time < spread->min || is_first)) {
		spread->min = time;
		spread->min_start = start;
	}
	if (UNLIKELY(time > spread->max || is_first)) {
		spread->max = time;
		spread->max_start = start;
	}
}

/* The rest of a call's span may be a wait for the recorder, or a suspension. */
static inline uint64_t hook_time_within(uint64_t span, uint64_t total)
{
	const uint64_t max_hooks_per_total = 3;

	return MIN(span - total, total * max_hooks_per_total);
}

static inline uint64_t time_taken_out(const struct event *exit)
{
	return hook_time_within(exit->time - exit->start, exit->total);
}
