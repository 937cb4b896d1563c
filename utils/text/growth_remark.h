/* The verdict of --fail-over. */
#pragma once

#include "analysis/comparison.h"

/*
 * Appends a line for each function that has regressed by more than `percent`. Returns 1 if any has,
 * 0 if none has, and -1 on failure.
 */
int remark_on_growth(struct buffer *remarks, const struct paired_totals *totals, double percent,
                     struct error *error);
