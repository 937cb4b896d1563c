#include "analysis/tree_pair.h"

/* Times of two traces cannot be compared, so this offset puts the other trace's paths last. */
#define AFTER_THE_BASE (1ULL << 63)

struct pairing {
	struct tree_pair *pair;
	struct string_map positions; /* in pair->names, plus 1 */
	const struct view *base;
};

/* Returns the name's position plus 1, or 0 when memory runs out. */
static uint64_t name_position(struct pairing *pairing, struct view *view,
                              const struct tree_node *node)
{
	const char *name = node->parent == NO_NODE
	                           ? program_in_base(pairing->base, view, node->task)
	                           : call_tree_name(view, node);
	uint64_t position = string_map_get(&pairing->positions, name);
	if (!position && ARRAY_PUSH(&pairing->pair->names, name) &&
	    string_map_set(&pairing->positions, name, pairing->pair->names.count))
		position = pairing->pair->names.count;
	return position;
}

static bool add_side(struct pairing *pairing, struct view *view, const struct call_tree *tree,
                     bool is_other)
{
	struct tree_pair *pair = pairing->pair;
	AUTO_FREE uint32_t *places = calloc(tree->nodes.count + 1, sizeof(*places));

	if (tree->cut_after && (!pair->tree.cut_after || tree->cut_after < pair->tree.cut_after))
		pair->tree.cut_after = tree->cut_after;
	for (size_t i = 1; places && i < tree->nodes.count; i++) {
		const struct tree_node *node = &tree->nodes.items[i];
		uint64_t position = name_position(pairing, view, node);

		if (!position ||
		    !(places[i] = call_tree_child(
			      &pair->tree, places[node->parent], (uint32_t)position - 1,
			      node->first_time | (is_other ? AFTER_THE_BASE : 0), node->task)) ||
		    !ARRAY_EXTEND(&pair->others, pair->tree.nodes.count))
			return false;
		/* The base's image nodes are skipped, because call_tree_link() adds them up. */
		if (is_other || node->parent != NO_NODE)
			statistics_merge(is_other ? &pair->others.items[places[i]]
			                          : &pair->tree.nodes.items[places[i]].statistics,
			                 &node->statistics);
	}
	return places != NULL;
}

bool tree_pair_make(struct view *base_view, const struct call_tree *base, struct view *other_view,
                    const struct call_tree *other, struct tree_pair *pair)
{
	struct pairing pairing = { .pair = pair, .base = base_view };
	bool is_fine = add_side(&pairing, base_view, base, false) &&
	               add_side(&pairing, other_view, other, true) &&
	               ARRAY_EXTEND(&pair->others, 1) && call_tree_link(&pair->tree);

	string_map_free(&pairing.positions);
	for (uint32_t image = is_fine ? pair->tree.nodes.items[NO_NODE].first_child : NO_NODE;
	     image; image = pair->tree.nodes.items[image].next_sibling) {
		struct tree_node *node = &pair->tree.nodes.items[image];

		node->statistics.calls = node->first_time < AFTER_THE_BASE;
		pair->others.items[image].calls = MIN(pair->others.items[image].calls, 1);
	}
	return is_fine;
}

void tree_pair_free(struct tree_pair *pair)
{
	call_tree_free(&pair->tree);
	free(pair->others.items);
	free(pair->names.items);
	*pair = (struct tree_pair){ 0 };
}
