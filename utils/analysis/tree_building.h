/* Makes call trees from the calls, on all cores. The trees have no links yet. */
#pragma once

#include "analysis/path_sketch.h"

/* Returns TOO_MANY_PATHS as soon as the tree has `most_nodes` beside those of its deepest stack. */
int build_whole_tree(const struct tree_source *source, size_t most_nodes, struct call_tree *tree,
                     struct error *error);

/* These two read the calls twice: for a sketch, and then for the paths that it finds long. */
int build_pruned_tree(const struct tree_source *source, struct call_tree *tree,
                      struct error *error);
int build_inverted_tree(const struct tree_source *source, struct call_tree *tree,
                        struct error *error);

/*
 * Adds nodes to a tree. Nodes from a summary must be validated, so this does. They may also use
 * another function of a group than this command does, so they are grouped again.
 */
bool merge_nodes(const struct grouping *grouping, const struct tree_node *nodes, size_t count,
                 struct call_tree *into);
