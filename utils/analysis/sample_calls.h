/* In which call each sample was taken. */
#pragma once

#include "analysis/path_table.h"
#include "read/line_map.h"
#include "read/samples.h"

struct sample_call {
	/* The innermost call that the view shows. The function is 0 if there is none. */
	uint64_t start;
	uint32_t function;
	uint32_t path; /* of the open calls, if that was asked for */

	bool is_in_hidden_call; /* below that one */
	bool is_in_own_group;   /* some call that is open and shown has the sample's group */
};

/* The caller sorts functions and samples into groups, such as their modules. */
struct sample_groups {
	const uint32_t *by_function, *by_sample;
	size_t count;
};

/* Returns one for each sample, or NULL after a failure. */
struct sample_call *find_sample_calls(const struct view *view, const sample_list *samples,
                                      struct sample_groups groups, struct error *error);

/*
 * Whether a sample in no call belongs to the view. Without a filter all of the run is meant, even
 * where nothing has hooks.
 */
bool counts_outside_calls(const struct view *view, const struct trace_sample *sample);

/* The calls that were open at each sample. A path is UNKNOWN_PATH if memory ran out. */
struct sample_paths {
	struct path_table table;
	uint32_t *by_sample;
};

/*
 * Reads the samples that lie in the view. `paths` may be NULL, which spares
 * reading the calls unless a filter needs them. Free both even after a failure.
 */
int read_shown_samples(const struct view *view, const struct line_map *map, sample_list *samples,
                       struct sample_paths *paths, struct error *error);
