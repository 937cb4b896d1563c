/* Finds the differences in total time that may be noise, in a pair of call trees with spreads. */
#pragma once

#include "analysis/tree_pair.h"

/* Sets *is_noise to an array with a flag for each node. The caller frees it. */
int find_tree_noise(struct view *const views[2], const struct tree_pair *pair, bool is_inverted,
                    bool **is_noise, struct error *error);
