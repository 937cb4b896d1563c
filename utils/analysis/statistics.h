/* What is kept of the calls of one function, or of one call path. */
#pragma once

#include "read/time_stats.h"

struct statistics {
	uint64_t calls;
	uint64_t total; /* a recursive call counts only at its outermost level */
	uint64_t self;
	struct time_stats totals, selves;
};

/*
 * For hot loops. Returns 0 for an entry and 1 for an exit, or more if it has rare flags or is
 * neither.
 */
static inline size_t form_of(const struct event *event)
{
	_Static_assert(EVENT_ENTRY == 0 && EVENT_EXIT == 1, "the kind is the form");

	return event->kind | rare_flags(event) << 16;
}

/*
 * A call that a forked child inherits adds its time, but is counted only in the parent. Updating
 * the spreads (minimum, maximum and variance) doubles the cost, so that is done only on request.
 */
static inline void statistics_add(struct statistics *statistics, const struct event *exit,
                                  bool is_outermost, bool with_spreads)
{
	if (UNLIKELY(exit->flags & EVENT_SUSPENDED))
		return;
	statistics->total += is_outermost ? exit->total : 0;
	statistics->self += exit->self;
	if (UNLIKELY(exit->flags & CALL_INHERITED))
		return;
	if (with_spreads) {
		time_stats_add(&statistics->totals, !statistics->calls, exit->total, exit->start);
		time_stats_add(&statistics->selves, !statistics->calls, exit->self, exit->start);
		if (exit->flags & CALL_TIMING) {
			statistics->totals.taken_out += time_taken_out(exit);
			statistics->selves.estimates++;
		}
	}
	statistics->totals.estimates += is_untimed_call(exit);
	statistics->calls++;
}

static inline struct statistics as_self_time(struct statistics statistics)
{
	statistics.total = statistics.self;
	statistics.totals = statistics.selves;
	return statistics;
}

/* The least exact of the calls' total or self times. It needs the spreads. */
static inline enum timing statistics_timing(const struct statistics *statistics, bool of_self)
{
	if (!statistics->selves.estimates)
		return TIMING_MEASURED;
	return of_self || statistics->totals.estimates ? TIMING_ESTIMATED : TIMING_ADJUSTED;
}

/*
 * Among calls of equal time the earliest is kept, so the result does not depend on how the work was
 * divided.
 */
void time_stats_merge(struct time_stats *into, const struct time_stats *from, bool is_first);
void statistics_merge(struct statistics *into, const struct statistics *from);

/* The standard error of the mean, in hundredths of a percent of the mean. */
uint64_t time_stats_relative_error(const struct time_stats *spread, uint64_t calls);
