/* The verdict of --fail-over. */
#pragma once

#include "analysis/comparison.h"

/* A line for each function that has regressed by more than `percent`. Returns 1 if any has, 0, or
 * -1. */
int remark_on_growth(struct buffer *remarks, const struct paired_totals *totals, double percent,
                     struct error *error);
