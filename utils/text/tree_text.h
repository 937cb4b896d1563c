/* Draws a call tree, or a pair of them, one node a line. */
#pragma once

#include "analysis/spread.h"
#include "analysis/tree_pair.h"
#include "text/graph.h"

struct tree_text {
	struct printer *printer;
	const struct graph_settings *settings;
	uint64_t fields; /* a bit for each enum graph_field */
	struct view *view;
	struct map unhooked;          /* by function: when it was unhooked */
	const struct spread *spreads; /* by node, or NULL */

	/* If it is not NULL, the tree is this pair's. */
	struct tree_pair *pair;
	bool *is_noise; /* by node */
};

/*
 * Prints the lines below a title, up to and including the blank line. Folding changes the tree's
 * links.
 */
void print_tree(const struct tree_text *text, struct call_tree *tree, uint32_t root);

/* 0 for an image. */
uint64_t node_address(const struct trace *trace, const struct tree_node *node);

/* The time below which a branch is folded, if its root has `root_time`. */
uint64_t least_time_of(const struct graph_settings *settings, uint64_t root_time);
