/*
 * What a profile gains from the calls that --budget has not recorded: counts from the counters, and
 * self times from the samples. A view that selects calls gains nothing, since neither can tell
 * which of those calls it would show.
 */
#pragma once

#include "analysis/grouping.h"
#include "base/map.h"

struct unrecorded_function {
	uint64_t calls;
	uint64_t own_time;
	uint64_t nested_time; /* the part of that which lies inside recorded calls of its own group
	                       */
	uint64_t hosted_time; /* in its recorded calls: of other functions, and of the hooks */

	/*
	 * A sample cannot tell which library call has led to it. So where several calls into one
	 * library are unrecorded, the first of them holds the time of all here.
	 */
	uint64_t library_time;
};

struct unrecorded {
	struct unrecorded_function *functions; /* by id; NULL if the view gains nothing */
	struct map calls_by_tid;
	uint64_t time_outside_calls; /* that functions gain where no recorded call is open */
	bool has_whole_counts;
};

/* Free it even after a failure. */
int find_unrecorded(const struct grouping *grouping, struct unrecorded *unrecorded,
                    struct error *error);
void unrecorded_free(struct unrecorded *unrecorded);

/* Whether the view has the exact count of a function that has moved down. */
bool is_counted_exactly(const struct view *view, const struct unrecorded *unrecorded, uint32_t id);
