#include "analysis/inverted_tree.h"

/* A deep recursion would take quadratic time, so the work is bounded once there are some levels. */
enum {
	MIN_LEVELS = 16,
	MAX_STEPS = 4 << 20,
};

/* Carries the calls of one node up through its callers, one level in each round. */
struct climber {
	uint32_t origin, next; /* nodes of the original tree */
	uint32_t place;        /* a node of the inverted tree */
};

typedef ARRAY(struct climber) climber_list;

static bool find_origins(const struct call_tree *tree, uint32_t function,
                         struct call_tree *inverted, climber_list *climbers)
{
	AUTO_FREE uint32_t *images = calloc(tree->nodes.count + 1, sizeof(*images));
	AUTO_FREE bool *is_within = calloc(tree->nodes.count + 1, sizeof(*is_within));

	for (uint32_t i = 1; images && is_within && i < tree->nodes.count; i++) {
		const struct tree_node *node = &tree->nodes.items[i];

		images[i] = node->parent == NO_NODE ? node->function : images[node->parent];
		if (node->parent == NO_NODE)
			continue;
		is_within[i] = is_within[node->parent] || node->function == function;
		if (function != ALL_FUNCTIONS && (!is_within[i] || is_within[node->parent]))
			continue;

		uint32_t image =
			call_tree_child(inverted, NO_NODE, images[i], node->first_time, node->task);
		if (!image || !ARRAY_PUSH(climbers, (struct climber){ i, i, image }))
			return false;
	}
	return images && is_within;
}

/* For a tree pair: the second trace's statistics by node, and the inverted pair that they go to. */
struct other_side {
	const struct statistics *statistics;
	struct tree_pair *inverted;
};

static bool climb(const struct tree_node *nodes, bool takes_self, struct climber *climber,
                  struct call_tree *inverted, const struct other_side *other)
{
	struct tree_node step = nodes[climber->origin];

	step.function = nodes[climber->next].function;
	if (takes_self)
		step.statistics = as_self_time(step.statistics);
	climber->next = nodes[climber->next].parent;
	climber->place = call_tree_merge(inverted, climber->place, &step);
	if (!climber->place || !other)
		return climber->place != NO_NODE;
	if (!ARRAY_EXTEND(&other->inverted->others, inverted->nodes.count))
		return false;
	step.statistics = as_self_time(other->statistics[climber->origin]);
	statistics_merge(&other->inverted->others.items[climber->place], &step.statistics);
	return true;
}

static uint64_t weight_of(const struct call_tree *inverted, const struct other_side *other,
                          uint32_t place)
{
	return MAX(inverted->nodes.items[place].statistics.total,
	           other ? other->inverted->others.items[place].total : 0);
}

/* Works level by level, so that a node's total is known before it is given callers. */
static bool invert(const struct call_tree *tree, uint32_t function, uint64_t least_time,
                   struct call_tree *inverted, const struct other_side *other)
{
	const struct tree_node *nodes = tree->nodes.items;
	climber_list climbers = { 0 };
	bool is_fine = find_origins(tree, function, inverted, &climbers);

	for (size_t level = 0, steps = 0; is_fine && climbers.count; level++) {
		size_t kept = 0;

		if ((steps += climbers.count) > MAX_STEPS && level > MIN_LEVELS) {
			inverted->cut_after = (uint32_t)level - 1;
			break;
		}
		FOR_EACH(climber, &climbers)
			is_fine = is_fine &&
			          climb(nodes, function == ALL_FUNCTIONS, climber, inverted, other);
		FOR_EACH(climber, &climbers)
			if (is_fine && nodes[climber->next].parent != NO_NODE &&
			    weight_of(inverted, other, climber->place) >= least_time)
				climbers.items[kept++] = *climber;
		climbers.count = kept;
	}
	free(climbers.items);
	return is_fine;
}

bool call_tree_invert(const struct call_tree *tree, uint32_t function, uint64_t least_time,
                      struct call_tree *inverted)
{
	return invert(tree, function, least_time, inverted, NULL) && call_tree_link(inverted);
}

bool tree_pair_invert(struct tree_pair *pair, uint64_t least_time)
{
	struct tree_pair inverted = { 0 };
	struct other_side other = { pair->others.items, &inverted };
	bool is_fine = invert(&pair->tree, ALL_FUNCTIONS, least_time, &inverted.tree, &other) &&
	               ARRAY_EXTEND(&inverted.others, 1) && call_tree_link(&inverted.tree);
	struct tree_node *nodes = inverted.tree.nodes.items;

	for (uint32_t image = is_fine ? nodes[NO_NODE].first_child : NO_NODE; image;
	     image = nodes[image].next_sibling) {
		uint32_t origin =
			call_tree_child(&pair->tree, NO_NODE, nodes[image].function, UINT64_MAX, 0);

		nodes[image].statistics = pair->tree.nodes.items[origin].statistics;
		inverted.others.items[image] = pair->others.items[origin];
	}
	call_tree_free(&pair->tree);
	free(pair->others.items);
	inverted.names = pair->names;
	*pair = inverted;
	return is_fine;
}
