#include "analysis/tree_noise.h"

#include <math.h>

#include "analysis/noise.h"

/* What is known about a node, including what its descendants have contributed. */
struct evidence {
	struct waited waits[2];
	double sure_change;
	enum function_kind kind; /* KIND_CODE unless its time is time off the CPU */
};

/* Maps each name that stands for time off the CPU to its kind. */
static bool find_wait_names(struct view *const views[2], struct string_map *kinds)
{
	for (size_t side = 0; side < 2; side++) {
		const struct trace *trace = view_trace(views[side]);

		for (uint32_t id = 0; id < trace_functions(trace)->count; id++)
			if (has_trait(trace_function(trace, id), TRAIT_OFF_CPU) &&
			    !string_map_set(kinds, view_name(views[side], id),
			                    trace_function(trace, id)->kind))
				return false;
	}
	return true;
}

/* The variance still includes the time pre-empted, which only makes the test more conservative. */
static struct sample total_sample(const struct statistics *statistics, struct waited waits)
{
	struct sample sample = { statistics->calls, statistics->totals, waits };
	double before = (double)sample.times.sum;

	sample.times.sum -= MIN(waits.preempted, sample.times.sum);
	sample.times.sum_of_squares -=
		(before * before - pow((double)sample.times.sum, 2)) / (double)MAX(sample.calls, 1);
	return sample;
}

/*
 * A change is sure if the node's own calls show it, or if the sure changes in the self times below
 * the node do.
 */
static bool judge(const struct noise *noise, const struct statistics *const sides[2], bool is_wait,
                  struct evidence *evidence)
{
	double difference = (double)sides[1]->total - (double)sides[0]->total;
	double undisturbed = difference - (double)evidence->waits[1].preempted +
	                     (double)evidence->waits[0].preempted;
	struct sample totals[2] = { total_sample(sides[0], evidence->waits[0]),
		                    total_sample(sides[1], evidence->waits[1]) };

	evidence->sure_change +=
		is_wait ? sure_change(noise, sides, totals) : sure_change_of_self(noise, sides);
	return difference != 0 && sure_change(noise, sides, totals) * difference <= 0 &&
	       (evidence->sure_change * difference <= 0 ||
	        fabs(evidence->sure_change) < fabs(undisturbed) / 2);
}

static void pass_up(const struct evidence *child, struct evidence *parent)
{
	parent->sure_change += child->sure_change;
	for (size_t side = 0; side < 2; side++)
		waited_add(&parent->waits[side], child->waits[side]);
}

/*
 * Whether a node of an inverted tree is a caller. Its time is then a part of its parent's, and of
 * the same kind.
 */
static bool is_caller(const struct tree_pair *pair, const struct tree_node *node)
{
	return pair->tree.nodes.items[node->parent].parent != NO_NODE;
}

int find_tree_noise(struct view *const views[2], const struct tree_pair *pair, bool is_inverted,
                    bool **is_noise, struct error *error)
{
	AUTO_FREE struct evidence *evidence = calloc(pair->tree.nodes.count, sizeof(*evidence));
	struct noise noise;
	struct string_map wait_kinds = { 0 };

	if (noise_init(&noise, views, error) < 0)
		return -1;
	*is_noise = calloc(pair->tree.nodes.count, sizeof(**is_noise));

	bool is_fine = evidence && *is_noise && find_wait_names(views, &wait_kinds);
	for (size_t i = 1; is_fine && i < pair->tree.nodes.count; i++) {
		const struct tree_node *node = &pair->tree.nodes.items[i];

		evidence[i].kind =
			is_inverted && is_caller(pair, node)
				? evidence[node->parent].kind
				: (enum function_kind)string_map_get(
					  &wait_kinds, pair->names.items[node->function]);
		if (!is_inverted && !kind_has(evidence[i].kind, TRAIT_OFF_CPU))
			noise_add_witness(&noise,
			                  (const struct statistics *const[]){
						  &node->statistics, &pair->others.items[i] });
	}
	for (size_t i = pair->tree.nodes.count; is_fine && --i > 0;) {
		const struct tree_node *node = &pair->tree.nodes.items[i];
		const struct statistics *sides[2] = { &node->statistics, &pair->others.items[i] };
		enum function_kind kind = evidence[i].kind;
		bool is_wait = kind_has(kind, TRAIT_OFF_CPU);

		for (size_t side = 0; is_wait && side < 2; side++)
			evidence[i].waits[side] =
				(struct waited){ kind == KIND_BLOCKED ? sides[side]->total : 0,
				                 kind == KIND_PREEMPTED ? sides[side]->total : 0,
				                 sides[side]->calls };
		(*is_noise)[i] = kind == KIND_PREEMPTED
		                         ? sides[0]->total != sides[1]->total
		                         : judge(&noise, sides, is_wait, &evidence[i]);
		if (!is_inverted || !is_caller(pair, node))
			pass_up(&evidence[i], &evidence[node->parent]);
	}
	string_map_free(&wait_kinds);
	return is_fine ? 0 : fail_memory(error);
}
