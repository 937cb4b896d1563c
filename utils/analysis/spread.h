/* How a time is spread over the members of a merged trace. */
#pragma once

#include "read/merged/members.h"

/* A member that lacks the function counts with a time of 0. */
struct spread {
	uint64_t min, max, mean;
	const char *slowest; /* the label of the member with `max`; NULL for a single trace */
	size_t count;        /* of the members that have been added */
};

static inline void spread_add(struct spread *spread, const struct trace_member *member,
                              uint64_t time)
{
	spread->min = spread->count ? MIN(spread->min, time) : time;
	if (!spread->count++ || time > spread->max) {
		spread->max = time;
		spread->slowest = member->label;
	}
}

static inline void spread_finish(struct spread *spread, uint64_t sum, size_t member_count)
{
	spread->min = spread->count < member_count ? 0 : spread->min;
	spread->mean = sum / MAX(member_count, 1);
}

/* "-" if no member has any of the time. */
static inline const char *slowest_of(const struct spread *spread)
{
	return spread->max ? spread->slowest : "-";
}
