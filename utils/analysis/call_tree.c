#include "analysis/call_tree.h"

#include "analysis/trace_facts.h"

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

uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t function, uint64_t time,
                         uint32_t task)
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

uint32_t call_tree_merge(struct call_tree *into, uint32_t parent, const struct tree_node *node)
{
	uint32_t merged =
		call_tree_child(into, parent, node->function, node->first_time, node->task);

	if (merged) {
		statistics_merge(&into->nodes.items[merged].statistics, &node->statistics);
		into->nodes.items[merged].off_cpu += node->off_cpu;
	}
	return merged;
}

static int by_first_time_backwards(const void *left_index, const void *right_index, void *nodes)
{
	const struct tree_node *left = (struct tree_node *)nodes + *(const uint32_t *)left_index;
	const struct tree_node *right = (struct tree_node *)nodes + *(const uint32_t *)right_index;

	return left->first_time != right->first_time ? COMPARE(right->first_time, left->first_time)
	                                             : COMPARE(right, left);
}

static int by_total_time(const void *left_index, const void *right_index, void *nodes)
{
	const struct tree_node *left = (struct tree_node *)nodes + *(const uint32_t *)left_index;
	const struct tree_node *right = (struct tree_node *)nodes + *(const uint32_t *)right_index;

	return left->statistics.total != right->statistics.total
	               ? COMPARE(left->statistics.total, right->statistics.total)
	               : by_first_time_backwards(left_index, right_index, nodes);
}

/* `compare` must order the children from the last to the first. */
static bool link_children(struct call_tree *tree,
                          int (*compare)(const void *left, const void *right, void *nodes))
{
	if (!ARRAY_EXTEND(&tree->nodes, 1))
		return false;

	struct tree_node *nodes = tree->nodes.items;
	size_t count = tree->nodes.count - 1;
	AUTO_FREE uint32_t *order = calloc(count + 1, sizeof(*order));
	if (!order)
		return false;
	for (uint32_t i = 0; i < count; i++) {
		order[i] = i + 1;
		nodes[i].first_child = NO_NODE;
	}
	qsort_r(order, count, sizeof(*order), compare, nodes);
	for (size_t i = 0; i < count; i++) {
		struct tree_node *node = &nodes[order[i]], *parent = &nodes[node->parent];

		node->next_sibling = parent->first_child;
		parent->first_child = order[i];
	}
	return true;
}

static void add_up_images(struct call_tree *tree)
{
	FOR_EACH(node, &tree->nodes) {
		struct tree_node *parent = &tree->nodes.items[node->parent];

		if (node->parent != NO_NODE && parent->parent == NO_NODE) {
			parent->statistics.calls = 1;
			parent->statistics.total += node->statistics.total;
			parent->statistics.totals.sum = parent->statistics.totals.min =
				parent->statistics.totals.max = parent->statistics.total;
		}
	}
}

bool call_tree_link(struct call_tree *tree)
{
	add_up_images(tree);
	return link_children(tree, by_first_time_backwards);
}

static int by_time_and_position(const void *left_index, const void *right_index, void *times)
{
	uint32_t left = *(const uint32_t *)left_index, right = *(const uint32_t *)right_index;
	int order = COMPARE(((uint64_t *)times)[left], ((uint64_t *)times)[right]);

	return order ? order : COMPARE(left, right);
}

static bool sort_nodes(struct call_tree *tree)
{
	size_t count = tree->nodes.count;
	AUTO_FREE uint64_t *times = calloc(count, sizeof(*times));
	AUTO_FREE uint32_t *order = calloc(count, sizeof(*order));
	AUTO_FREE uint32_t *places = calloc(count, sizeof(*places));
	struct tree_node *nodes = tree->nodes.items;

	if (!times || !order || !places)
		return false;
	for (uint32_t i = 1; i < count; i++) {
		order[i] = i;
		/* A parent stays ahead of its children, whatever a damaged trace says. */
		times[i] = MAX(nodes[i].first_time, times[nodes[i].parent]);
	}
	qsort_r(order, count, sizeof(*order), by_time_and_position, times);
	for (uint32_t i = 0; i < count; i++)
		places[order[i]] = i;
	FOR_EACH(node, &tree->nodes)
		node->parent = places[node->parent];
	for (uint32_t i = 0; i < count; i++) {
		while (places[i] != i) {
			uint32_t place = places[i];
			struct tree_node displaced = nodes[place];

			nodes[place] = nodes[i];
			nodes[i] = displaced;
			places[i] = places[place];
			places[place] = place;
		}
	}
	map_free(&tree->children);
	return true;
}

bool call_tree_sort_and_link(struct call_tree *tree)
{
	if (!ARRAY_EXTEND(&tree->nodes, 1) || !sort_nodes(tree))
		return false;
	add_up_images(tree);
	for (uint32_t i = (uint32_t)tree->nodes.count - 1; i > NO_NODE; i--) {
		struct tree_node *node = &tree->nodes.items[i],
				 *parent = &tree->nodes.items[node->parent];

		node->next_sibling = parent->first_child;
		parent->first_child = i;
	}
	return true;
}

bool call_tree_order_by_time(struct call_tree *tree)
{
	return link_children(tree, by_total_time);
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
		    !(parent = call_tree_child(focused, NO_NODE,
		                               tree->nodes.items[images[i]].function,
		                               node->first_time, node->task)))
			return false;
		if (parent && !(places[i] = call_tree_merge(focused, parent, node)))
			return false;
	}
	return places && images && call_tree_link(focused);
}

const char *program_of_task(const struct view *view, uint32_t task)
{
	const struct trace_image *image = trace_image_of(view_trace(view), view_task(view, task));

	return image ? file_name(image->path) : "[unknown]";
}

const char *program_in_base(const struct view *base, const struct view *view, uint32_t task)
{
	const char *own = program_of_task(view, task), *started = traced_program(view_trace(base));

	return *started && equals(own, traced_program(view_trace(view))) ? started : own;
}

const char *call_tree_name(struct view *view, const struct tree_node *node)
{
	if (node->parent == NO_NODE)
		return program_of_task(view, node->task);
	return is_folded_node(node) ? "(short calls)" : view_name(view, node->function);
}
