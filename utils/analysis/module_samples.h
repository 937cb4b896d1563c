/*
 * The time of each module by the samples. The calls cannot tell it, since code without hooks counts
 * for its caller there, and so do the hooks.
 */
#pragma once

#include "analysis/comparison.h"

enum {
	ENOUGH_SAMPLES = 30
};

/*
 * For the totals of one view, BY_MODULE. `count` gets the number of samples that lie in the view
 * and outside the hooks. If those are enough, self times are replaced, and a module's total time
 * gains what it ran outside its own calls. A module that has no calls gets a row.
 */
int apply_module_samples(struct paired_totals *totals, uint64_t *count, struct error *error);
