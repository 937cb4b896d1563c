/* The call trees of two traces, laid over each other by the names along each path. */
#pragma once

#include "analysis/call_tree.h"

struct tree_pair {
	/*
	 * Every path of either trace: first the base's in their order, then the other's. A node's
	 * `function` is a position in `names`. Its statistics are the base's, and all 0 if the base
	 * lacks the path.
	 */
	struct call_tree tree;
	ARRAY(struct statistics) others; /* by node */
	ARRAY(const char *) names; /* the views own these; a program's name is not yet escaped */
};

/*
 * Fills an empty pair; the trees may be focused or inverted ones. Images are paired by their
 * program's file name, except that the two programs that were started are always paired. False when
 * memory runs out.
 */
bool tree_pair_make(struct view *base_view, const struct call_tree *base, struct view *other_view,
                    const struct call_tree *other, struct tree_pair *pair);
void tree_pair_free(struct tree_pair *pair);
