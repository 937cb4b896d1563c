/*
 * A call tree upside down: the children of an image are functions, and the children of any other
 * node are its callers. A node's statistics count those calls of the function at the top of its
 * branch that were made through this path of callers.
 */
#pragma once

#include "analysis/tree_pair.h"

/*
 * Fills an empty tree. For one function it counts the outermost calls. For ALL_FUNCTIONS it counts
 * every call, and stores self time as `total` too, so that the branches add up to the whole run. To
 * bound the size, nodes whose total is below `least_time` get no callers; see also `cut_after`.
 * False when memory runs out.
 */
bool call_tree_invert(const struct call_tree *tree, uint32_t function, uint64_t least_time,
                      struct call_tree *inverted);

/*
 * Inverts a pair in place, for ALL_FUNCTIONS. A node gets callers if either side reaches
 * `least_time`, so that no caller falsely seems to appear or disappear.
 */
bool tree_pair_invert(struct tree_pair *pair, uint64_t least_time);
