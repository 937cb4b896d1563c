/* In which call each sample was taken. */
#pragma once

#include "read/samples.h"
#include "read/view.h"

struct sample_call {
	/* The innermost call that the view shows. The function is 0 if there is none. */
	uint64_t start;
	uint32_t function;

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
