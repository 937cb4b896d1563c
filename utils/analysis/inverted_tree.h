/*
 * A call tree upside down: below each image are functions, and below a node are its callers. A
 * node's statistics are those of the calls at the top of its branch that came by this path.
 */
#pragma once

#include "analysis/tree_pair.h"

enum {
	ALL_FUNCTIONS = 0
};

/*
 * Fills an empty tree. Of one function it takes the outermost calls. Of ALL_FUNCTIONS it takes
 * every call, and gives self time as `total` too, so that the branches add up to the run. Nodes
 * whose total is below `least_time` get no callers, which bounds the size. See `cut_after`. False
 * when memory runs out.
 */
bool call_tree_invert(const struct call_tree *tree, uint32_t function, uint64_t least_time,
                      struct call_tree *inverted);

/*
 * The same for ALL_FUNCTIONS of a pair, in place. A node gets callers if either side has
 * `least_time`, so that none seems to come or go.
 */
bool tree_pair_invert(struct tree_pair *pair, uint64_t least_time);
