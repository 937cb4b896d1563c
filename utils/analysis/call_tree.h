/* The calls of a view, merged by their path of names. A parent always comes before its children. */
#pragma once

#include "analysis/request.h"
#include "analysis/statistics.h"
#include "read/view.h"

enum {
	NO_NODE = 0
}; /* node 0 is the root, and its children stand for the images */

enum {
	ALL_FUNCTIONS = 0
};

/* A node with this as its function stands for the short calls that its parent makes, or gets. */
#define FOLDED_CALLS UINT32_MAX

struct tree_node {
	uint32_t parent;
	uint32_t function; /* for an image's node, the image's id */
	uint32_t task;     /* of the first call */
	uint64_t first_time;
	struct statistics statistics;
	uint64_t off_cpu; /* only in a TREE_OF_FUNCTIONS: that part of the total */
	uint32_t first_child, next_sibling; /* in order of first call */
};

struct call_tree {
	ARRAY(struct tree_node) nodes;
	struct map children; /* by parent and function */
	/* In an inverted tree: if not 0, callers beyond this many levels are left out. */
	uint32_t cut_after;
	/* If not 0, the tree has every path that takes this long, and others may be folded. */
	uint64_t least_time;
};

enum tree_shape {
	TREE_OF_CALLEES,
	TREE_OF_CALLERS, /* see inverted_tree.h */
	/*
	 * The paths to the outermost calls of a function. Only their ends have figures. The `calls`
	 * of an image's FOLDED_CALLS say how many short paths it has at least.
	 */
	TREE_OF_BACKTRACES,
	TREE_OF_FUNCTIONS, /* one node for each function, below one for all the images */
};

/* What a view shows of a tree. Whatever nodes the tree then has, their figures are exact. */
struct tree_part {
	uint32_t function; /* the root, as in call_tree_focus(); or ALL_FUNCTIONS */
	enum tree_shape shape;
	/*
	 * If not 0, a node with less of its image's time, in percent, may lack its children. The
	 * times off the CPU below a node of a TREE_OF_CALLEES are then its only children.
	 */
	double least_share;
	/* If not 0, about this many of the longest paths are kept. Only for a TREE_OF_CALLEES. */
	size_t most_paths;
	/*
	 * In a comparison, the first of its views. The images of one program are then merged, and
	 * two trees that are read together both keep the paths that are long in either.
	 */
	const struct view *base;
};

#define WHOLE_TREE ((struct tree_part){ 0 })

static inline bool is_pruned_tree(const struct tree_part *part)
{
	return part->least_share > 0 || part->most_paths;
}

static inline bool is_whole_tree(const struct tree_part *part)
{
	return part->function == ALL_FUNCTIONS && part->shape == TREE_OF_CALLEES &&
	       !is_pruned_tree(part);
}

#define FOR_EACH_BRANCH(child, tree, parent)                                                       \
	for (uint32_t child = (tree)->nodes.items[parent].first_child; child;                      \
	     (child) = (tree)->nodes.items[child].next_sibling)

struct tree_order {
	struct view *view;
	struct tree_part part;
	struct call_tree *tree; /* zeroed, or one to replace. Free it even after a failure */
};

enum {
	MAX_TREES_AT_ONCE = 4,
	TOO_MANY_PATHS = 1,
};

/*
 * Builds parts of trees, without their events, in memory that follows the size of those parts. The
 * trees of one view share their passes over the calls.
 */
int call_trees_read(const struct analysis_request *request, const struct tree_order *orders,
                    size_t count, struct error *error);

/*
 * Builds the whole tree, or soon returns TOO_MANY_PATHS. A small tree is quicker to read than a
 * part of it, and one summary of it serves every view.
 */
int call_tree_read_if_small(struct view *view, const struct analysis_request *request,
                            struct call_tree *tree, struct error *error);

/*
 * Builds the whole tree for each TREE_OF_CALLEES if all of them are small, and leaves the others
 * empty. Otherwise it builds the parts. In the functions above, the order of the nodes depends on
 * how the cores divide the work. This one orders them by their first calls, so that an export which
 * numbers them is reproducible. No nodes may be added to the trees.
 */
int call_trees_read_in_order(const struct analysis_request *request,
                             const struct tree_order *orders, size_t count, struct error *error);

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

static inline void tree_node_add(struct tree_node *node, const struct event *exit,
                                 bool with_spreads)
{
	if (UNLIKELY(exit->start < node->first_time)) {
		node->first_time = exit->start;
		node->task = exit->task;
	}
	statistics_add(&node->statistics, exit, true, with_spreads);
}

static inline bool is_folded_node(const struct tree_node *node)
{
	return node->function == FOLDED_CALLS && node->parent != NO_NODE;
}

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

/* The file name of the program that a task runs. It is not yet escaped for printing. */
const char *program_of_task(const struct view *view, uint32_t task);

/* The same, but the program that a view's trace has started gets the name of the base's. */
const char *program_in_base(const struct view *base, const struct view *view, uint32_t task);
