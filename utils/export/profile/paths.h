/*
 * The call tree as the formats that list stacks need it: no deeper and no larger than their viewers
 * can take. Its nodes have only `calls`, `total` and `self`, and each total is the sum of the self
 * times at and below it.
 */
#pragma once

#include "analysis/call_tree.h"
#include "export/dump.h"

enum path_roots {
	ONE_ROOT,
	ROOT_FOR_EACH_THREAD, /* in order of their start; the root's `task` has the thread's name */
};

/* Free the tree even after a failure. */
int paths_build(struct view *view, const struct dump_settings *settings, enum path_roots roots,
                struct call_tree *tree, struct error *error);

/* A node's total minus its children's totals, each rounded down to whole units. */
uint64_t units_left(const struct call_tree *tree, uint32_t node, uint64_t unit);

enum {
	MAX_FRAMES = 1000
};

/* An iterator over the nodes below a root, which visits each node before its children. */
struct path {
	const struct call_tree *tree;
	uint32_t node;
	uint32_t depth;
	uint32_t functions[MAX_FRAMES]; /* outermost first */
};

#define FOR_EACH_PATH(path, of_tree, root)                                                         \
	for (struct path path = { .tree = (of_tree), .node = (root) }; path_advance(&(path));)

bool path_advance(struct path *path);

/* The functions that a tree has, numbered from 1 in order of their first node. */
struct frame_list {
	ARRAY(uint32_t) functions;
	uint32_t *numbers; /* by function */
};

bool list_frames(struct frame_list *frames, const struct view *view, const struct call_tree *tree);
void frame_list_free(struct frame_list *frames);
