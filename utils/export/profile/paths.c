#include "export/profile/paths.h"

#include <inttypes.h>

#include "base/units.h"

enum {
	DEFAULT_MAX_PATHS = 100000,
	MOST_EXCESS = 4, /* how many times the paths that are kept may be held */
	PLAIN_LEVELS = MAX_FRAMES - 100
};

struct place {
	uint32_t node, level; /* in the copy: the parent of this call's callees */
	uint32_t depth;       /* in the original */
	bool is_dropped;      /* if so, `node` is that of its nearest caller */
};

struct copy {
	const struct view *view; /* NULL if the tree that is read is itself a copy */
	struct call_tree *into;
	uint32_t root; /* in `into`; NO_NODE keeps the roots apart */
	/* The least total time of a node that is copied, except for outermost ones. */
	uint64_t least;
	uint32_t deepest;
	uint64_t most_paths;
	uint64_t folded_below; /* if not 0, some paths with less time are gone */
};

uint64_t units_left(const struct call_tree *tree, uint32_t node, uint64_t unit)
{
	uint64_t left = tree->nodes.items[node].statistics.total / unit;

	FOR_EACH_BRANCH(child, tree, node)
		left -= MIN(left, tree->nodes.items[child].statistics.total / unit);
	return left;
}

/*
 * A node's self time, plus the time of the callees that a filter hides, so that totals add up.
 * Without filters the stored self time is used. It cannot be derived from the totals, since a
 * fiber's call counts on the thread where it ends, and its callees may count on another.
 */
static uint64_t own_time(const struct view *view, const struct call_tree *tree, uint32_t node)
{
	return is_folded_node(&tree->nodes.items[node]) || (view && view_traits(view).is_filtered)
	               ? units_left(tree, node, 1)
	               : tree->nodes.items[node].statistics.self;
}

/*
 * Deep in the stack, a recursive call becomes a leaf, and its callees become its siblings. Each
 * stack then still has the same set of functions and the same innermost one, so no total or self
 * time changes.
 */
static bool takes_a_level(const struct call_tree *tree, const struct place *parent,
                          uint32_t function)
{
	const struct tree_node *nodes = tree->nodes.items, *node = &nodes[parent->node];

	if (parent->level < PLAIN_LEVELS)
		return true;
	while (node->parent != NO_NODE && node->function != function)
		node = &nodes[node->parent];
	return node->parent == NO_NODE && parent->level + 1 < MAX_FRAMES;
}

static bool copy_call(struct copy *copy, const struct call_tree *from, uint32_t index,
                      struct place *place)
{
	const struct tree_node *node = &from->nodes.items[index];
	uint32_t added = place->node;

	place->is_dropped |=
		is_folded_node(node) || (place->depth && node->statistics.total < copy->least);
	place->depth++;
	copy->deepest = MAX(copy->deepest, place->depth);
	if (!place->is_dropped) {
		added = call_tree_child(copy->into, place->node, node->function, node->first_time,
		                        node->task);
		if (!added)
			return false;
		copy->into->nodes.items[added].statistics.calls += node->statistics.calls;
		if (takes_a_level(copy->into, place, node->function)) {
			place->node = added;
			place->level++;
		}
	}
	copy->into->nodes.items[added].statistics.self += own_time(copy->view, from, index);
	return true;
}

static bool copy_paths(struct copy *copy, const struct call_tree *from)
{
	AUTO_FREE struct place *places = calloc(from->nodes.count + 1, sizeof(*places));
	bool is_fine = places != NULL;

	for (uint32_t i = 1; is_fine && i < from->nodes.count; i++) {
		const struct tree_node *node = &from->nodes.items[i];

		places[i] = places[node->parent];
		if (node->parent == NO_NODE) {
			places[i].node =
				copy->root ? copy->root
					   : call_tree_child(copy->into, NO_NODE, node->function,
			                                     node->first_time, node->task);
			is_fine = places[i].node != NO_NODE;
		} else {
			is_fine = copy_call(copy, from, i, &places[i]);
		}
	}
	return is_fine;
}

/* call_tree_link() gives the roots their totals. */
static bool add_up(struct call_tree *tree)
{
	FOR_EACH(node, &tree->nodes)
		node->statistics.total = 0;
	for (size_t i = tree->nodes.count; i-- > 1;) {
		struct tree_node *node = &tree->nodes.items[i],
				 *parent = &tree->nodes.items[node->parent];

		node->statistics.total += node->statistics.self;
		if (parent->parent != NO_NODE)
			parent->statistics.total += node->statistics.total;
	}
	return call_tree_link(tree);
}

static int add_calls(struct copy *copy, struct view *view, struct error *error)
{
	struct call_tree whole = { 0 };
	int status = call_trees_read_in_order(
		&(struct analysis_request){ 0 },
		&(struct tree_order){ view, { .most_paths = copy->most_paths }, &whole }, 1, error);

	copy->folded_below = MAX(copy->folded_below, whole.least_time);
	if (status == 0 && (!copy->root || !copy_paths(copy, &whole)))
		status = fail_memory(error);
	call_tree_free(&whole);
	return status;
}

static int by_number(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static size_t count_paths(const struct call_tree *tree)
{
	size_t count = tree->nodes.count - 1;

	FOR_EACH_BRANCH(root, tree, NO_NODE)
		count--;
	return count;
}

/* Raises `folded_below` to the time that the paths which are kept have at least. */
static bool prune(struct call_tree *tree, uint64_t most, uint64_t *folded_below)
{
	size_t count = count_paths(tree), listed = 0;

	if (count <= most && !*folded_below)
		return true;

	AUTO_FREE uint64_t *totals = calloc(count + 1, sizeof(*totals));
	if (!totals)
		return false;
	FOR_EACH(node, &tree->nodes)
		if (node->parent != NO_NODE)
			totals[listed++] = node->statistics.total;
	qsort(totals, count, sizeof(*totals), by_number);

	struct call_tree pruned = { 0 };
	struct copy copy = { .into = &pruned,
		             .least = MAX(*folded_below,
		                          count > most ? totals[count - most - 1] + 1 : 0) };
	bool is_fine = copy_paths(&copy, tree) && add_up(&pruned);
	call_tree_free(tree);
	*tree = pruned;
	*folded_below = copy.least;
	return is_fine;
}

static bool prune_and_tell(struct copy *copy, const struct weight *weight, struct buffer *notes)
{
	size_t count = count_paths(copy->into);
	bool knows_count = !copy->folded_below;

	if (!prune(copy->into, copy->most_paths, &copy->folded_below))
		return false;
	if (knows_count && count_paths(copy->into) == count)
		return true;
	buffer_put_text(notes, "kept ");
	put_grouped(notes, count_paths(copy->into));
	if (knows_count) {
		buffer_put_text(notes, " of ");
		put_grouped(notes, count);
	}
	buffer_printf(notes,
	              " call paths; those of less than %" PRIu64 "%s count as their callers' "
	              "own%s\nto see them, pick a part with -F FUNC, or raise --max-nodes "
	              "(0 for all)\n",
	              copy->folded_below,
	              !weight            ? "ns"
	              : weight->is_bytes ? " bytes"
	                                 : "",
	              weight ? "" : " time");
	return true;
}

/* Prunes between two threads, so that the paths of many do not pile up. */
static bool make_room(struct copy *copy)
{
	if (copy->into->nodes.count / MOST_EXCESS <= MAX(copy->most_paths, DEFAULT_MAX_PATHS))
		return true;
	return add_up(copy->into) && prune(copy->into, copy->most_paths, &copy->folded_below);
}

/* After an exec, a thread is a new task with the same id. */
static int add_threads(struct copy *copy, struct view *view, struct error *error)
{
	const struct view_settings settings = *view_settings(view);
	int status = 0;

	for (uint32_t i = 0; status == 0 && i < trace_tasks(view_trace(view))->count; i++) {
		const struct trace_task *task = view_task(view, i);
		size_t known = copy->into->nodes.count;

		if (!view_shows_task(view, task))
			continue;
		copy->root = call_tree_child(copy->into, NO_NODE, (uint32_t)task->record.tid, i, i);
		if (copy->root && copy->root < known) {
			copy->into->nodes.items[copy->root].task = i;
			continue;
		}
		/* A view of some threads has no summaries. */
		if (trace_tasks(view_trace(view))->count > 1)
			view_set_threads(view, &task->record.tid, 1);
		status = add_calls(copy, view, error);
		view_set_threads(view, settings.tids, settings.tid_count);
		if (status == 0 && !make_room(copy))
			status = fail_memory(error);
	}
	return status;
}

int paths_build(struct view *view, const struct dump_settings *settings, enum path_roots roots,
                struct call_tree *tree, struct error *error)
{
	struct copy copy = { .view = view,
		             .into = tree,
		             .most_paths = settings->max_nodes ? settings->max_nodes
		                                               : DEFAULT_MAX_PATHS };

	*tree = (struct call_tree){ 0 };
	if (roots == ONE_ROOT)
		copy.root = call_tree_child(tree, NO_NODE, 0, 0, 0);
	if ((roots == ONE_ROOT ? add_calls : add_threads)(&copy, view, error) < 0)
		return -1;
	if (copy.deepest > PLAIN_LEVELS + 1)
		buffer_printf(
			settings->notes,
			"calls nest %u deep; past level %d, recursion is shown as one level\n",
			copy.deepest, PLAIN_LEVELS);
	if (!add_up(tree) ||
	    !prune_and_tell(&copy, trace_weight(view_trace(view)), settings->notes))
		return fail_memory(error);
	return 0;
}

bool path_advance(struct path *path)
{
	const struct tree_node *nodes = path->tree->nodes.items;

	if (nodes[path->node].first_child) {
		path->node = nodes[path->node].first_child;
		path->depth++;
	} else {
		for (; path->depth && !nodes[path->node].next_sibling; path->depth--)
			path->node = nodes[path->node].parent;
		if (!path->depth)
			return false;
		path->node = nodes[path->node].next_sibling;
	}
	path->functions[path->depth - 1] = nodes[path->node].function;
	return true;
}

bool list_frames(struct frame_list *frames, const struct view *view, const struct call_tree *tree)
{
	if (!(frames->numbers =
	              calloc(trace_functions(view_trace(view))->count + 1, sizeof(uint32_t))))
		return false;
	FOR_EACH(node, &tree->nodes) {
		if (node->parent == NO_NODE || frames->numbers[node->function])
			continue;
		if (!ARRAY_PUSH(&frames->functions, node->function))
			return false;
		frames->numbers[node->function] = (uint32_t)frames->functions.count;
	}
	return true;
}

void frame_list_free(struct frame_list *frames)
{
	free(frames->functions.items);
	free(frames->numbers);
}
