/* The call trees of two traces, laid over each other by the names along each path. */
#pragma once

#include "analysis/call_tree.h"

struct tree_pair {
	/*
	 * Every path of either side: the base's in their order, then the other's. A node's
	 * `function` is a position in `names`, and its statistics are the base's, all 0 if that
	 * lacks the path.
	 */
	struct call_tree tree;
	ARRAY(struct statistics) others; /* by node */
	ARRAY(const char *) names;       /* the views own them. A program's is not yet printable */
};

/*
 * Fills an empty pair; the trees may be focused or inverted ones. Images are paired by their
 * program's file name, and the two traced programs whatever they are called. False when memory runs
 * out.
 */
bool tree_pair_make(struct view *base_view, const struct call_tree *base, struct view *other_view,
                    const struct call_tree *other, struct tree_pair *pair);
void tree_pair_free(struct tree_pair *pair);
