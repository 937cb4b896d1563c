/* What is kept of the calls of one function, or of one call path. */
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
static inline uint64_t time_taken_out(const struct event *exit)
{
	const uint64_t max_hooks_per_total = 3;

	return MIN(exit->time - exit->start - exit->total, exit->total * max_hooks_per_total);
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
