/* A call tree as the graphs show it: sorted, and folded in places. */
#pragma once

#include "analysis/call_tree.h"
#include "pane.h"

/* Branch 0 is the root, and is not shown. The children of one branch are consecutive. */
struct branch {
	const struct tree_node *nodes; /* of its tree, which is borrowed */
	uint32_t node;
	uint32_t function;   /* in the browser's view; 0 at the top, and for folded calls */
	const char *heading; /* or NULL */
	uint32_t parent, first_child, child_count, depth;
	uint32_t fork; /* the nearest branch that has siblings, from this one up; or 0 */
	/* The number of such branches; an only child stays in its parent's column. */
	uint32_t level;
	uint32_t key; /* identifies it among its siblings, in any outline of its pane */
	bool is_unfolded, is_hot;
};

struct outline {
	ARRAY(struct branch) branches;
	uint32_t tree_count;
	uint64_t whole; /* the time that is 100% */
};

/* The first member of the struct of each pane that shows an outline. Its rows are branches. */
struct outline_pane {
	struct pane pane;
	struct outline outline;
	bool is_in_call_order;
};

static inline struct branch *branch_at(struct pane *pane, row_id row)
{
	return &((struct outline_pane *)pane)->outline.branches.items[row];
}

static inline const struct statistics *branch_statistics(const struct branch *branch)
{
	return &branch->nodes[branch->node].statistics;
}

/* Adds a branch at the top for each image of the tree that the chosen session has. */
bool outline_add_tree(struct outline *outline, const struct browser *browser,
                      const struct call_tree *tree, const char *heading);

/*
 * Adds the descendants of the top branches, and gives the outline to the pane. The hot path is
 * unfolded, but folds that the user changed in the previous outline are kept, and the cursor stays
 * on its call path.
 */
bool outline_install(struct pane *pane, struct outline *outline);

/*
 * Makes the outline of the browser's whole tree. This function and the next few are operations for
 * pane_kind.
 */
bool outline_refresh(struct pane *pane);
void outline_close(struct pane *pane);
bool outline_edge(struct pane *pane, row_id *row, enum direction direction, bool into_folds);
bool outline_step(struct pane *pane, row_id *row, enum direction direction, bool into_folds);
void outline_reveal(struct pane *pane, row_id row);
uint32_t outline_function_at(struct pane *pane, row_id row);

/* The row that a request such as "go to the parent" leads to, or 0. */
row_id outline_relative(struct pane *pane, row_id row, enum key_request request);

/* The function's name or the program's. */
const char *outline_name(struct pane *pane, row_id row);
