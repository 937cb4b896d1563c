/* Draws a call tree, or a pair of them, one node a line. */
#pragma once

#include "analysis/tree_pair.h"
#include "text/graph.h"

struct tree_text {
	struct printer *printer;
	const struct graph_settings *settings;
	uint32_t fields; /* a bit for each enum graph_field */
	struct view *view;
	struct map unhooked; /* the time, by function */

	/* If it is not NULL, the tree is this pair's. */
	struct tree_pair *pair;
	bool *is_noise; /* by node */
};

/* The lines below a title, down to the blank one. Folding changes the tree's links. */
void print_tree(const struct tree_text *text, struct call_tree *tree, uint32_t root);

/* 0 for an image. */
uint64_t node_address(const struct trace *trace, const struct tree_node *node);

/* The time below which a branch of a root with so much time is folded. */
uint64_t least_time_of(const struct graph_settings *settings, uint64_t root_time);
