/* The calls of a view, merged by their path of names. A parent always comes before its children. */
#pragma once

#include "analysis/request.h"
#include "analysis/statistics.h"
#include "read/view.h"

enum {
	NO_NODE = 0
}; /* node 0 is the root, and its children stand for the images */

struct tree_node {
	uint32_t parent;
	uint32_t function; /* for an image's node, the image's id */
	uint32_t task;     /* of the first call */
	uint64_t first_time;
	struct statistics statistics;
	uint32_t first_child, next_sibling; /* in order of first call */
};

struct call_tree {
	ARRAY(struct tree_node) nodes;
	struct map children; /* by parent and function */
	/* In an inverted tree: if not 0, callers beyond this many levels are left out. */
	uint32_t cut_after;
};

#define FOR_EACH_BRANCH(child, tree, parent)                                                       \
	for (uint32_t child = (tree)->nodes.items[parent].first_child; child;                      \
	     (child) = (tree)->nodes.items[child].next_sibling)

/* Builds the tree of a view, without its events. Free the tree even after a failure. */
int call_tree_read(struct view *view, const struct analysis_request *request,
                   struct call_tree *tree, struct error *error);

/*
 * In call_tree_read(), the order of the nodes depends on how the cores divide the work. This
 * function orders them by their first calls, so that an export which numbers them is reproducible.
 * The tree has no spreads, and no nodes may be added to it.
 */
int call_tree_read_in_order(struct view *view, struct call_tree *tree, struct error *error);

void call_tree_free(struct call_tree *tree);

/*
 * Merges the outermost calls of `function` in each image, with what they call, into an empty tree.
 * Sets `is_outermost` for each node of the first tree.
 */
bool call_tree_focus(const struct call_tree *tree, uint32_t function, struct call_tree *focused,
                     uint8_t *is_outermost);

/*
 * call_tree_child() and call_tree_merge() serve to build one tree from another. They return NO_NODE
 * when memory runs out.
 */
uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t function, uint64_t time,
                         uint32_t task);

/* Adds the calls of `node` to the child of `parent` that has its function. */
uint32_t call_tree_merge(struct call_tree *into, uint32_t parent, const struct tree_node *node);

/* Sets `first_child` and `next_sibling`, and gives each image the time of its outermost calls. */
bool call_tree_link(struct call_tree *tree);

/*
 * Like call_tree_link(), for a tree that has no links yet. It first sorts the nodes by their first
 * calls.
 */
bool call_tree_sort_and_link(struct call_tree *tree);

/* Links the children again, sorted so that the one with the most time comes first. */
bool call_tree_order_by_time(struct call_tree *tree);

/*
 * The function's name. For an image it is the program's file name, which is not yet escaped for
 * printing.
 */
const char *call_tree_name(struct view *view, const struct tree_node *node);
