#include "analysis/call_tree.h"

#include "base/parallel.h"
#include "trace/cursor.h"

struct builder {
	struct view *view;
	bool with_spreads;
	struct {
		_Alignas(64) struct call_tree tree;
		uint32_t current;
	} workers[MAX_WORKERS];
};

void call_tree_free(struct call_tree *tree)
{
	free(tree->nodes.items);
	map_free(&tree->children);
	*tree = (struct call_tree){ 0 };
}

static uint32_t add_child(struct call_tree *tree, uint32_t parent, uint32_t function, uint64_t key)
{
	size_t child = MAX(tree->nodes.count, 1);

	if (child == UINT32_MAX || !ARRAY_EXTEND(&tree->nodes, child + 1) ||
	    !map_set(&tree->children, key, child))
		return NO_NODE;
	tree->nodes.items[child] = (struct tree_node){ .parent = parent,
		                                       .function = function,
		                                       .first_time = UINT64_MAX };
	return (uint32_t)child;
}

/* NO_NODE when memory runs out. */
static inline uint32_t child_of(struct call_tree *tree, uint32_t parent, uint32_t function,
                                uint64_t time, uint32_t task)
{
	uint64_t key = (uint64_t)parent << 32 | function, child = map_get(&tree->children, key);

	if (UNLIKELY(!child) && !(child = add_child(tree, parent, function, key)))
		return NO_NODE;

	struct tree_node *node = &tree->nodes.items[child];
	if (UNLIKELY(time < node->first_time)) {
		node->first_time = time;
		node->task = task;
	}
	return (uint32_t)child;
}

static bool take_batch(void *context, unsigned worker, const struct batch *batch)
{
	struct builder *builder = context;
	struct call_tree *tree = &builder->workers[worker].tree;
	uint32_t current = builder->workers[worker].current;

	for (const struct event *event = batch->begin; event < batch->end; event++) {
		if (event->kind == EVENT_ENTRY) {
			if (UNLIKELY(event->depth == 0) &&
			    !(current = child_of(
				      tree, NO_NODE,
				      builder->view->trace->tasks.items[event->task].record.image,
				      event->start, event->task)))
				return false;
			if (!(current =
			              child_of(tree, current,
			                       namesake_of(&builder->view->names, event->function),
			                       event->start, event->task)))
				return false;
		} else if (LIKELY(event->kind == EVENT_EXIT)) {
			statistics_add(&tree->nodes.items[current].statistics, event, true,
			               builder->with_spreads);
			current = tree->nodes.items[current].parent;
		}
	}
	builder->workers[worker].current = current;
	return true;
}

static uint32_t merge_node(struct call_tree *into, uint32_t parent, const struct tree_node *node)
{
	uint32_t merged = child_of(into, parent, node->function, node->first_time, node->task);

	if (merged)
		statistics_merge(&into->nodes.items[merged].statistics, &node->statistics);
	return merged;
}

static bool merge_tree(struct call_tree *into, const struct call_tree *from)
{
	AUTO_FREE uint32_t *places = calloc(from->nodes.count + 1, sizeof(*places));

	for (size_t i = 1; places && i < from->nodes.count; i++)
		if (!(places[i] = merge_node(into, places[from->nodes.items[i].parent],
		                             &from->nodes.items[i])))
			return false;
	return places != NULL;
}

static int by_first_time_backwards(const void *left_index, const void *right_index, void *nodes)
{
	const struct tree_node *left = (struct tree_node *)nodes + *(const uint32_t *)left_index;
	const struct tree_node *right = (struct tree_node *)nodes + *(const uint32_t *)right_index;

	return left->first_time != right->first_time ? COMPARE(right->first_time, left->first_time)
	                                             : COMPARE(right, left);
}

/* Also gives each image the time of its outermost calls. */
static bool link_children(struct call_tree *tree)
{
	if (!ARRAY_EXTEND(&tree->nodes, 1))
		return false;

	struct tree_node *nodes = tree->nodes.items;
	size_t count = tree->nodes.count - 1;
	AUTO_FREE uint32_t *order = calloc(count + 1, sizeof(*order));
	if (!order)
		return false;
	for (uint32_t i = 0; i < count; i++)
		order[i] = i + 1;
	qsort_r(order, count, sizeof(*order), by_first_time_backwards, nodes);
	for (size_t i = 0; i < count; i++) {
		struct tree_node *node = &nodes[order[i]], *parent = &nodes[node->parent];

		node->next_sibling = parent->first_child;
		parent->first_child = order[i];
		if (node->parent != NO_NODE && parent->parent == NO_NODE) {
			parent->statistics.calls = 1;
			parent->statistics.total += node->statistics.total;
		}
	}
	return true;
}

int call_tree_build(struct view *view, bool with_spreads, struct call_tree *tree,
                    struct error *error)
{
	struct builder builder = { .view = view, .with_spreads = with_spreads };
	bool is_fine = read_in_parallel(view, take_batch, &builder, error) == 0;

	*tree = builder.workers[0].tree;
	for (size_t worker = 1; worker < MAX_WORKERS; worker++) {
		is_fine = is_fine && merge_tree(tree, &builder.workers[worker].tree);
		call_tree_free(&builder.workers[worker].tree);
	}
	return is_fine && link_children(tree) ? 0 : fail_memory(error);
}

bool call_tree_focus(const struct call_tree *tree, uint32_t function, struct call_tree *focused,
                     uint8_t *is_outermost)
{
	AUTO_FREE uint32_t *places = calloc(tree->nodes.count, sizeof(*places));
	AUTO_FREE uint32_t *images = calloc(tree->nodes.count, sizeof(*images));

	for (uint32_t i = 1; places && images && i < tree->nodes.count; i++) {
		const struct tree_node *node = &tree->nodes.items[i];
		uint32_t parent = places[node->parent];

		images[i] = node->parent == NO_NODE ? i : images[node->parent];
		is_outermost[i] = !parent && node->parent != NO_NODE && node->function == function;
		if (is_outermost[i] &&
		    !(parent = child_of(focused, NO_NODE, tree->nodes.items[images[i]].function,
		                        node->first_time, node->task)))
			return false;
		if (parent && !(places[i] = merge_node(focused, parent, node)))
			return false;
	}
	return places && images && link_children(focused);
}
