/* The calls that a tree is made of. */
#pragma once

#include "analysis/call_tree.h"
#include "analysis/grouping.h"
#include "analysis/preorder.h"

struct tree_source {
	struct grouping grouping;
	const struct analysis_request *request;
	struct tree_part part;
	uint32_t *images; /* by task: the id of its image's node */
	/* By function: the lowest of its group. NULL for a whole tree, which names few of them. */
	uint32_t *groups;
};

/* False when memory runs out. Free the source even then. */
bool tree_source_init(struct tree_source *source, struct view *view,
                      const struct analysis_request *request, struct tree_part part);
void tree_source_free(struct tree_source *source);

static inline const struct trace *trace_of(const struct tree_source *source)
{
	return view_trace(source->grouping.view);
}

/*
 * Adds nodes to a tree. Nodes from a summary must be validated, so this does. They may also use
 * another function of a group than this command does, so they are grouped again.
 */
bool merge_nodes(const struct tree_source *source, const struct tree_node *nodes, size_t count,
                 struct call_tree *into);

/* Where a worker stands among the outermost calls of the part's function. */
struct focus {
	bool is_within;
	uint32_t depth; /* of that call */
};

/* Returns the first item that is not within the outermost call, if the focus is on one. */
static inline const struct event *const *pass_focused(struct focus *focus, struct call_list calls)
{
	const struct event *const *item = calls.begin;

	while (focus->is_within && item < calls.end && (*item)->depth > focus->depth)
		item++;
	focus->is_within &= item == calls.end;
	return item;
}

/*
 * Takes the next stretch out of `rest` that lies in an outermost call of the part's function, or
 * all of it if the part has none. False if there is no more.
 */
bool focus_on_next(const struct tree_source *source, struct focus *focus, struct call_list *rest,
                   struct call_list *stretch);

/* Whether this is an exit whose times statistics_add() counts. */
static inline bool is_counted(const struct event *event)
{
	return (event->kind == EVENT_EXIT) & !(event->flags & EVENT_SUSPENDED);
}
