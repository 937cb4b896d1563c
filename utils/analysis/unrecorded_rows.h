/* Adds the calls that --budget has not recorded to the rows of totals.h: see unrecorded.h. */
#pragma once

#include "analysis/grouping.h"
#include "analysis/totals.h"

int add_unrecorded_calls(const struct grouping *grouping, total_list *rows, struct error *error);
