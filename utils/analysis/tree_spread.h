/* The spread of each path's total time over the members of a merged trace. */
#pragma once

#include "analysis/call_tree.h"
#include "analysis/spread.h"

/*
 * For a linked tree that is this part of the view's calls. Returns a spread for each node, which
 * the caller frees, or NULL. `max` and `slowest` are exact for the nodes that have the part's least
 * share; `min` only if that share is 0.
 */
struct spread *find_tree_spreads(struct view *view, const struct analysis_request *request,
                                 struct tree_part part, const struct call_tree *tree,
                                 struct error *error);
