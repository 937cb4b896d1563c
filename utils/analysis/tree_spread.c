#include "analysis/tree_spread.h"

#include "analysis/grouping.h"
#include "analysis/inverted_tree.h"

struct finder {
	struct grouping grouping; /* of the merged view */
	struct analysis_request request;
	struct tree_part part;
	const struct call_tree *tree;
	struct map children; /* of its nodes: see key_of() */
	uint64_t least_time; /* for the callers of all functions */
	struct spread *spreads;
	uint64_t *times; /* by node: those of one member */
};

static uint64_t key_of(const struct finder *finder, uint32_t parent, uint32_t function)
{
	return (uint64_t)parent << 32 |
	       (parent == NO_NODE ? function : group_of(&finder->grouping, function));
}

/* Sets `*function` to the one that stands for the part's in the member, or to 0 if none does. */
static bool find_own_function(const struct finder *finder, const struct trace_member *member,
                              struct view *own, uint32_t *function)
{
	const uint32_t wanted = group_of(&finder->grouping, finder->part.function);
	const size_t count = trace_functions(member->trace)->count;
	struct grouping grouping;
	bool is_fine = grouping_init(&grouping, own, finder->request.by);

	*function = 0;
	for (uint32_t id = 1; is_fine && !*function && id < count; id++)
		if (group_of(&finder->grouping, member->functions[id]) == wanted)
			*function = group_of(&grouping, id);
	grouping_free(&grouping);
	return is_fine;
}

static bool shape(const struct finder *finder, uint32_t function, struct call_tree *whole,
                  struct call_tree *tree)
{
	if (finder->part.shape == TREE_OF_CALLERS)
		return call_tree_invert(whole, function, function ? 0 : finder->least_time, tree);
	if (function == ALL_FUNCTIONS) {
		*tree = *whole;
		*whole = (struct call_tree){ 0 };
		return true;
	}

	AUTO_FREE uint8_t *is_outermost = calloc(whole->nodes.count, 1);
	return is_outermost && call_tree_focus(whole, function, tree, is_outermost);
}

static int read_own_tree(const struct finder *finder, const struct trace_member *member,
                         struct view *own, struct call_tree *tree, struct error *error)
{
	struct tree_part part = finder->part;
	struct call_tree whole = { 0 };

	if (part.function != ALL_FUNCTIONS &&
	    !find_own_function(finder, member, own, &part.function))
		return fail_memory(error);
	if (part.function == ALL_FUNCTIONS && finder->part.function != ALL_FUNCTIONS)
		return 0;

	int result = call_tree_read_if_small(own, &finder->request, &whole, error);
	part.base = own;
	if (result == TOO_MANY_PATHS)
		result = call_trees_read(&finder->request, &(struct tree_order){ own, part, tree },
		                         1, error);
	else if (result == 0 && !shape(finder, part.function, &whole, tree))
		result = fail_memory(error);
	call_tree_free(&whole);
	return result;
}

static bool add_member(const struct finder *finder, const struct trace_member *member,
                       const struct call_tree *own)
{
	AUTO_FREE uint32_t *places = calloc(own->nodes.count + 1, sizeof(*places));

	if (!places)
		return false;
	for (size_t i = 1; i < own->nodes.count; i++) {
		const struct tree_node *node = &own->nodes.items[i];
		const bool is_image = node->parent == NO_NODE;

		if (!is_image && (is_folded_node(node) || !places[node->parent]))
			continue;

		const uint32_t function =
			is_image ? view_task(finder->grouping.view, member->tasks[node->task])
					   ->record.image
				 : member->functions[node->function];
		places[i] = (uint32_t)map_get(&finder->children,
		                              key_of(finder, places[node->parent], function));
		finder->times[places[i]] += node->statistics.total;
	}
	for (size_t i = 1; i < own->nodes.count; i++) {
		uint64_t *time = &finder->times[places[i]];

		if (*time)
			spread_add(&finder->spreads[places[i]], member, *time);
		*time = 0;
	}
	return true;
}

/*
 * The slowest member has at least the mean of a path's time, so each member's tree must keep the
 * paths of that share.
 */
static bool prepare(struct finder *finder, size_t member_count)
{
	const struct call_tree *tree = finder->tree;
	uint64_t shortest_image = UINT64_MAX;

	finder->part.least_share /= (double)member_count;
	FOR_EACH_BRANCH(image, tree, NO_NODE)
		shortest_image = MIN(shortest_image, tree->nodes.items[image].statistics.total);
	finder->least_time =
		(uint64_t)MIN((double)shortest_image * finder->part.least_share / 100, 1e19);
	for (uint32_t i = 1; i < tree->nodes.count; i++) {
		const struct tree_node *node = &tree->nodes.items[i];

		if (!is_folded_node(node) &&
		    !map_set(&finder->children, key_of(finder, node->parent, node->function), i))
			return false;
	}
	finder->spreads = calloc(tree->nodes.count, sizeof(*finder->spreads));
	finder->times = calloc(tree->nodes.count, sizeof(*finder->times));
	return finder->spreads && finder->times;
}

struct spread *find_tree_spreads(struct view *view, const struct analysis_request *request,
                                 struct tree_part part, const struct call_tree *tree,
                                 struct error *error)
{
	const member_list *members = trace_members(view_trace(view));
	struct finder finder = { .request = *request, .part = part, .tree = tree };
	size_t shown_count = 0;
	int result = grouping_init(&finder.grouping, view, request->by) &&
	                             prepare(&finder, members->count)
	                     ? 0
	                     : fail_memory(error);

	FOR_EACH(member, members) {
		if (result < 0 || !view_shows_member(view, member))
			continue;

		struct view *own = view_of_member(view, member, error);
		struct call_tree own_tree = { 0 };
		result = own ? read_own_tree(&finder, member, own, &own_tree, error) : -1;
		if (result == 0 && !add_member(&finder, member, &own_tree))
			result = fail_memory(error);
		shown_count++;
		call_tree_free(&own_tree);
		view_free(own);
	}
	for (size_t i = 0; result == 0 && i < tree->nodes.count; i++)
		spread_finish(&finder.spreads[i], tree->nodes.items[i].statistics.total,
		              shown_count);
	grouping_free(&finder.grouping);
	map_free(&finder.children);
	free(finder.times);
	if (result == 0)
		return finder.spreads;
	free(finder.spreads);
	return NULL;
}
