/*
 * Removes from one task's events those whose kind is hidden, whatever the filters say. Their time
 * goes to their callers' self time, as if they had not been recorded.
 */
#pragma once

#include "read/event.h"
#include "read/trace.h"

struct hidden_kinds {
	kind_set anywhere;
	kind_set outside; /* hidden only when they are outside all calls */
};

static inline struct hidden_kinds hidden_by_default(void)
{
	return (struct hidden_kinds){ .outside = kinds_with(TRAIT_HIDDEN_OUTSIDE) };
}

/* To initialise a kind filter, zero it and set `trace` and `hidden`. */
struct kind_filter {
	const struct trace *trace;
	struct hidden_kinds hidden;
	ARRAY(uint32_t) open; /* the depths of the hidden calls that are open */
	struct map absorbed;  /* by stack and depth: the time of hidden callees, plus 1 */
	uint64_t last_hidden; /* when the last hidden call ended */
};

/* Works in place. False when memory runs out. */
bool kind_filter_pass(struct kind_filter *kind_filter, event_list *events);
void kind_filter_free(struct kind_filter *kind_filter);
