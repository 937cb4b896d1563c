/* Makes several trees in the same passes over the calls. */
#pragma once

#include "analysis/tree_builder.h"

/* Returns TOO_MANY_PATHS as soon as a tree has its job's `most_nodes`. */
int build_trees(struct tree_job *jobs, size_t count, struct error *error);
