/* Which differences in total time, in a pair of call trees with spreads, may be noise. */
#pragma once

#include "analysis/tree_pair.h"

/* Gives an array by node, for the caller to free. */
int find_tree_noise(struct view *const views[2], const struct tree_pair *pair, bool is_inverted,
                    bool **is_noise, struct error *error);
