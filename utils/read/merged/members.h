/*
 * Several traces are read as one merged trace, of which they are the members. It has their calls,
 * functions and tasks, and its times are those of the wall clock. Samples, waits and counts stay
 * with the members, which an analysis reaches through view_of_member().
 */
#pragma once

#include "read/trace.h"

struct trace_member {
	struct trace *trace;
	const char *label; /* what tells its path from the others'; printable */
	int64_t shift;     /* from its times to those of the merged trace */

	/* These give the merged trace's id or index for one of the member. */
	const uint32_t *functions;
	uint32_t *tasks;
};

typedef ARRAY(struct trace_member) member_list;

/* Empty unless the trace is a merged one. */
PURE const member_list *trace_members(const struct trace *trace);

static inline bool is_merged(const struct trace *trace)
{
	return trace_members(trace)->count;
}

/* The members of a merged trace, or else the trace itself; NULL after the last. */
static inline struct trace *stored_trace(struct trace *trace, size_t index)
{
	const member_list *members = trace_members(trace);

	if (!members->count)
		return index ? NULL : trace;
	return index < members->count ? members->items[index].trace : NULL;
}

/* The length of the longest label. */
size_t label_width(const struct trace *trace);

struct task_origin {
	const struct trace_member *member;
	uint32_t task;
};

/* For a task of a merged trace. */
struct task_origin origin_of_task(const struct trace *trace, uint32_t task);

/* A time of 0 means none, and stays 0. */
static inline uint64_t merged_time(const struct trace_member *member, uint64_t time)
{
	return time ? time + (uint64_t)member->shift : 0;
}

/* What to add to the trace's times to get nanoseconds since 1970. */
int64_t wall_clock_shift(const struct trace *trace);

/* False if it does not say when it was recorded, because it is damaged. Its shift is then 0. */
bool has_date(const struct trace *trace);

/* Fails for a merged trace, with a message about `what`. */
int check_one_trace(const struct trace *trace, const char *what, struct error *error);
