#include "outline.h"

#include "browser.h"

enum {
	HOT_FRACTION =
		20, /* the hot path ends where a branch has less than a twentieth of the time */
	HOT_LEVELS_UNDER_HEADING = 6,
};

static struct outline *outline_of(struct pane *pane)
{
	return &((struct outline_pane *)pane)->outline;
}

bool outline_add_tree(struct outline *outline, const struct browser *browser,
                      const struct call_tree *tree, const char *heading)
{
	const struct tree_node *nodes = tree->nodes.items;

	if (!ARRAY_EXTEND(&outline->branches, 1))
		return false;
	outline->whole = 0;
	FOR_EACH_BRANCH(image, tree, NO_NODE) {
		if (!browser_shows_session(browser, nodes[image].function))
			continue;
		outline->whole += nodes[image].statistics.total;
		if (!ARRAY_PUSH(&outline->branches,
		                (struct branch){ nodes, image, .heading = heading,
		                                 .key = nodes[image].function << 1 |
		                                        outline->tree_count }))
			return false;
	}
	outline->tree_count++;
	return true;
}

static int by_time(const void *left_branch, const void *right_branch)
{
	const struct branch *left = left_branch, *right = right_branch;
	int order = COMPARE(branch_statistics(right)->total, branch_statistics(left)->total);

	return order ? order
	             : COMPARE(left->nodes[left->node].first_time,
	                       right->nodes[right->node].first_time);
}

static bool add_children(struct outline *outline, const struct browser *browser, uint32_t index)
{
	const struct branch parent = outline->branches.items[index];
	const struct tree_node *nodes = parent.nodes;

	for (uint32_t node = nodes[parent.node].first_child; node;
	     node = nodes[node].next_sibling) {
		uint32_t function =
			is_folded_node(&nodes[node])
				? 0
				: browser_group(browser, browser->view, nodes[node].function);

		if (!ARRAY_PUSH(&outline->branches,
		                (struct branch){ nodes, node, function, .parent = index,
		                                 .depth = parent.depth + 1, .key = function }))
			return false;
	}
	return true;
}

static bool grow(struct outline *outline, const struct browser *browser, bool is_in_call_order)
{
	outline->branches.items[0] =
		(struct branch){ .first_child = 1,
		                 .child_count = (uint32_t)outline->branches.count - 1,
		                 .is_unfolded = true };
	for (uint32_t index = 1; index < outline->branches.count; index++) {
		uint32_t first = (uint32_t)outline->branches.count;

		if (!add_children(outline, browser, index))
			return false;

		struct branch *branches = outline->branches.items, *parent = &branches[index];
		parent->first_child = first;
		parent->child_count = (uint32_t)outline->branches.count - first;
		if (!is_in_call_order)
			qsort(branches + first, parent->child_count, sizeof(*branches), by_time);
		for (uint32_t child = first; child < outline->branches.count; child++) {
			branches[child].fork = parent->child_count > 1 ? child : parent->fork;
			branches[child].level = parent->level + (parent->child_count > 1);
		}
	}
	return true;
}

/* Returns 0 if the branch has no children. */
static uint32_t slowest_child(const struct branch *branches, uint32_t parent)
{
	uint32_t first = branches[parent].first_child, slowest = 0;

	for (uint32_t child = first; child < first + branches[parent].child_count; child++)
		if (!slowest || by_time(&branches[child], &branches[slowest]) < 0)
			slowest = child;
	return slowest;
}

static bool is_hot(const struct outline *outline, uint32_t index)
{
	return branch_statistics(&outline->branches.items[index])->total >=
	       outline->whole / HOT_FRACTION;
}

static void unfold_path_from(struct outline *outline, uint32_t index, uint32_t deepest)
{
	struct branch *branches = outline->branches.items;

	for (uint32_t child;
	     (child = slowest_child(branches, index)) && branches[index].depth < deepest;
	     index = child) {
		if (branches[index].depth > 1 && !is_hot(outline, child))
			return;
		branches[index].is_unfolded = branches[index].is_hot = true;
	}
}

/*
 * Each outermost function gets its own hot path. Otherwise a main thread that only waits would hide
 * the workers.
 */
static void unfold_hot_paths(struct outline *outline)
{
	struct branch *branches = outline->branches.items;

	for (struct branch *top = branches + 1; top <= branches + branches[0].child_count; top++) {
		top->is_unfolded = top->is_hot = true;
		for (uint32_t child = top->first_child; child < top->first_child + top->child_count;
		     child++)
			if (top->heading || is_hot(outline, child))
				unfold_path_from(outline, child,
				                 top->heading ? HOT_LEVELS_UNDER_HEADING
				                              : UINT32_MAX);
	}
}

/*
 * Copies the folds and the cursor to the new outline. The tree nodes of the old one are already
 * freed.
 */
static void carry_over(struct pane *pane, const struct outline *old, struct outline *new)
{
	AUTO_FREE uint32_t *places = calloc(old->branches.count, sizeof(*places));
	const struct branch *before = old->branches.items;
	struct branch *after = new->branches.items;
	struct map positions = { 0 };
	row_id cursor = pane->cursor;

	for (uint32_t index = 1; index < new->branches.count; index++)
		map_set(&positions, (uint64_t)after[index].parent << 32 | after[index].key, index);
	for (uint32_t index = 1; places && index < old->branches.count; index++) {
		uint32_t parent = before[index].parent;

		if (!parent || places[parent])
			places[index] = (uint32_t)map_get(
				&positions, (uint64_t)places[parent] << 32 | before[index].key);
		if (places[index] && before[index].is_unfolded != before[index].is_hot)
			after[places[index]].is_unfolded = before[index].is_unfolded;
	}
	while (places && cursor && !places[cursor])
		cursor = before[cursor].parent;
	pane->cursor = places ? places[cursor] : 0;
	map_free(&positions);
}

bool outline_install(struct pane *pane, struct outline *outline)
{
	struct outline *old = outline_of(pane);

	if (!grow(outline, pane->browser, ((struct outline_pane *)pane)->is_in_call_order)) {
		free(outline->branches.items);
		return false;
	}
	unfold_hot_paths(outline);
	if (pane->has_rows)
		carry_over(pane, old, outline);
	free(old->branches.items);
	*old = *outline;
	pane->has_rows = pane->has_rows && pane->cursor;
	if (pane->has_rows)
		outline_reveal(pane, pane->cursor);
	return true;
}

bool outline_refresh(struct pane *pane)
{
	struct outline outline = { 0 };

	if (outline_add_tree(&outline, pane->browser, pane->job->answer, NULL))
		return outline_install(pane, &outline);
	free(outline.branches.items);
	return false;
}

void outline_close(struct pane *pane)
{
	free(outline_of(pane)->branches.items);
}

static bool shows_children(const struct branch *branch, bool into_folds)
{
	return branch->child_count && (branch->is_unfolded || into_folds);
}

static row_id last_below(struct pane *pane, row_id row, bool into_folds)
{
	for (const struct branch *branch;
	     shows_children(branch = branch_at(pane, row), into_folds);)
		row = branch->first_child + branch->child_count - 1;
	return row;
}

bool outline_edge(struct pane *pane, row_id *row, enum direction direction, bool into_folds)
{
	*row = direction == FORWARD ? 1 : last_below(pane, 0, into_folds);
	return outline_of(pane)->branches.count > 1;
}

row_id outline_relative(struct pane *pane, row_id row, enum key_request request)
{
	const struct branch *branch = branch_at(pane, row),
			    *parent = branch_at(pane, branch->parent);

	switch (request) {
	case GO_NEXT_SIBLING:
		return row + 1 < parent->first_child + parent->child_count ? row + 1 : 0;
	case GO_PREVIOUS_SIBLING:
		return row > parent->first_child ? row - 1 : 0;
	case GO_SLOWEST_CHILD:
		return slowest_child(branch_at(pane, 0), (uint32_t)row);
	default:
		return branch->parent;
	}
}

bool outline_step(struct pane *pane, row_id *row, enum direction direction, bool into_folds)
{
	const struct branch *branch = branch_at(pane, *row);
	row_id next = 0;

	if (direction == BACKWARD) {
		next = outline_relative(pane, *row, GO_PREVIOUS_SIBLING);
		next = next ? last_below(pane, next, into_folds) : branch->parent;
	} else if (shows_children(branch, into_folds)) {
		next = branch->first_child;
	} else {
		for (row_id above = *row; above && !next; above = branch_at(pane, above)->parent)
			next = outline_relative(pane, above, GO_NEXT_SIBLING);
	}
	*row = next ? next : *row;
	return next != 0;
}

void outline_reveal(struct pane *pane, row_id row)
{
	while ((row = branch_at(pane, row)->parent))
		branch_at(pane, row)->is_unfolded = true;
}

uint32_t outline_function_at(struct pane *pane, row_id row)
{
	return branch_at(pane, row)->function;
}

const char *outline_name(struct pane *pane, row_id row)
{
	const struct branch *branch = branch_at(pane, row);

	return call_tree_name(pane->browser->view, &branch->nodes[branch->node]);
}
