/*
 * A digest stands for some consecutive chunks of a task. It has the long calls as events, and of
 * the short ones only each function's sums. Making one takes a fraction of the time that decoding
 * every event does, and the recorder stores some in the trace.
 *
 * A digest may keep any call, so a reader that wants calls of 1 ms must still test their length.
 */
#pragma once

#include "base/pool.h"
#include "read/time_stats.h"
#include "read/trace.h"

struct digest_request {
	/* A call is kept if it has this total time, or a callee that is kept. */
	uint64_t shortest;
	bool counts_pauses; /* the time from its entry to its exit decides instead */
	bool with_count;    /* of the calls that are left out */
	bool with_sums;     /* not with counts_pauses */
	bool with_spreads;  /* needs with_sums */
	bool keeps_waits; /* keep the calls that touch a period of off_cpu.h. Needs with_spreads */

	/*
	 * Gives the function that stands for a function's group, from any thread. A call within its
	 * own group is recursive. NULL leaves the sums' `total` unspecified.
	 */
	uint32_t (*group_of)(const void *grouping, uint32_t function);
	const void *grouping;

	/* By function, or NULL: all its calls are kept. So are those of most pseudo functions. */
	const bool *is_wanted;

	/* Times, or 0. No digest but that of a single chunk holds one, and that keeps every call.
	 */
	uint64_t edges[2];
};

static inline bool has_edge(const struct digest_request *request, const struct chunk *first,
                            const struct chunk *last)
{
	for (size_t i = 0; i < COUNT_OF(request->edges); i++)
		if (request->edges[i] && request->edges[i] >= first->header.first_time &&
		    request->edges[i] <= last->header.last_time)
			return true;
	return false;
}

/* Of one function's calls that are left out. */
struct call_sums {
	uint32_t function, group;
	uint32_t calls, untimed_calls;
	uint64_t total; /* without the recursive calls */
	uint64_t self;
	uint64_t longest; /* total time */
};

struct call_spreads {
	uint64_t outermost_calls;
	struct time_stats totals[2]; /* of the recursive calls, and of the outermost */
	struct time_stats selves;
};

struct digest {
	struct chunk_range range;
	uint64_t skipped_calls;       /* only for with_count */
	ARRAY(struct call_sums) sums; /* for each function in it, even if all calls are kept */
	ARRAY(struct call_spreads) spreads; /* in the same order */

	/* They begin and end with the calls that are open there, which have EVENT_SEAM. */
	event_list events;
	size_t opening_count, closing_count;
	struct pool values;

	const struct block_header *first, *last; /* of the chunks that could be read, or NULL */
	uint64_t end_time, pauses;
	uint32_t last_stack;
};

static inline void digest_free(struct digest *digest)
{
	free(digest->sums.items);
	free(digest->spreads.items);
	free(digest->events.items);
	pool_free(&digest->values);
	*digest = (struct digest){ 0 };
}

/* The digest that begins at this event, or NULL. It is valid as long as the event's batch. */
static inline const struct digest *digest_of(const struct event *event)
{
	return event->flags & EVENT_DIGEST ? (const struct digest *)(const void *)event->values
	                                   : NULL;
}

/* A view may hide such a function by its kind, or show it however short it is. */
static inline bool is_always_kept(const struct trace_function *function)
{
	return !has_trait(function, TRAIT_HOOKED) || has_trait(function, TRAIT_INSTANT);
}
