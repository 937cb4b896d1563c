/* The totals of a merged trace by module, in which each member goes by its own samples. */
#pragma once

#include "analysis/comparison.h"

/* Takes the place of compare_totals() and apply_module_samples(), for a single view. */
int merge_module_totals(struct paired_totals *totals, const struct analysis_request *request,
                        uint64_t *sample_count, struct error *error);
