/*
 * The numeric facts of a run. A trace stores them inside the sentences that `info` shows, and only
 * run_info.c parses those.
 */
#pragma once

#include <time.h>

#include "base/map.h"

/* What the hooks add to each call, in nanoseconds. */
struct call_cost {
	double inside;  /* added to the call's own time */
	double outside; /* added to its caller's time, besides `inside` */
};

/* A member is 0 or NULL if the trace does not say. */
struct run_info {
	time_t date;
	const char
		*arguments; /* the end of the recorder's command line, after the program's name */
	double elapsed_seconds, system_seconds, user_seconds;
	double voluntary_switches, involuntary_switches;
	bool has_hook_cost;
	struct call_cost hook_cost;
	uint64_t filter_since, caller_filter_since; /* see FILTER_SINCE and CALLER_FILTER_SINCE */
};

/* The result points into the values of `facts`. */
struct run_info parse_run_info(const struct string_map *facts);

/* "" if there is no such fact. */
static inline const char *fact_text(const struct string_map *facts, const char *key)
{
	const char *value = (const char *)(uintptr_t)string_map_get(facts, key);

	return value ? value : "";
}
