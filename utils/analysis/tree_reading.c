/* Gets a view's call tree, or parts of it: from summaries if there are some, or from the calls. */
#include <stdio.h>

#include "analysis/merged_totals.h"
#include "analysis/summary.h"
#include "analysis/trace_facts.h"
#include "analysis/tree_building.h"

enum {
	MOST_NODES_OF_SMALL_TREE = 300000
};

static void open_summary(struct summary *summary, const struct tree_job *job)
{
	static const char *const shapes[] = { [TREE_OF_CALLEES] = "callees",
		                              [TREE_OF_CALLERS] = "callers",
		                              [TREE_OF_BACKTRACES] = "backtraces",
		                              [TREE_OF_FUNCTIONS] = "functions" };
	const struct tree_source *source = &job->source;
	const struct tree_part *part = &source->part;
	const char *program = part->base ? traced_program(view_trace(part->base)) : "";
	char subject[44], key[64];

	snprintf(subject, sizeof(subject), "%s%s%s%.0zu",
	         is_whole_tree(part) ? "tree" : shapes[part->shape], part->base ? "-paired" : "",
	         part->function == ALL_FUNCTIONS ? "" : "-of-one", part->most_paths);
	summary_open(summary, source->grouping.view, subject, source->request,
	             sizeof(struct tree_node));
	snprintf(key, sizeof(key), "%a %u ", part->least_share, part->function);
	summary_depend_on(summary, key, strlen(key));
	summary_depend_on(summary, program, strlen(program));
}

/* Two partners are loaded together or not at all, and each depends on both traces. */
static void open_summaries(struct summary *summaries, const struct tree_job *jobs, size_t count)
{
	uint64_t fingerprints[MAX_TREES_AT_ONCE];

	for (size_t i = 0; i < count; i++) {
		open_summary(&summaries[i], &jobs[i]);
		fingerprints[i] = summaries[i].fingerprint;
	}
	for (size_t i = 0; i < count; i++)
		if (jobs[i].partner)
			summary_depend_on(&summaries[i], &fingerprints[jobs[i].partner - jobs],
			                  sizeof(*fingerprints));
}

/*
 * Returns 0, TOO_MANY_PATHS, or -1 if there is no summary. In a summary, the root holds the facts
 * of the whole tree. A summary of no nodes says that there are too many for a small tree.
 */
static int load(struct tree_job *job, const struct summary *summary)
{
	size_t count = 0;
	AUTO_FREE struct tree_node *nodes = summary_load(summary, &count);

	if (nodes &&
	    (count ? count > job->most_nodes : job->most_nodes == MOST_NODES_OF_SMALL_TREE))
		return TOO_MANY_PATHS;
	if (!nodes || !count || !merge_nodes(&job->source, nodes, count, job->tree))
		return -1;
	job->tree->least_time = nodes->first_time;
	job->tree->cut_after = nodes->task;
	return 0;
}

static void drop_all_but_estimates(struct time_stats *spread)
{
	*spread = (struct time_stats){ spread->estimates, .taken_out = spread->taken_out };
}

static void keep(const struct tree_job *job, const struct summary *summary)
{
	struct call_tree *tree = job->tree;

	if (!ARRAY_EXTEND(&tree->nodes, 1))
		return;
	for (size_t i = 0; job->source.request->only_estimates && i < tree->nodes.count; i++) {
		drop_all_but_estimates(&tree->nodes.items[i].statistics.totals);
		drop_all_but_estimates(&tree->nodes.items[i].statistics.selves);
	}
	tree->nodes.items->first_time = tree->least_time;
	tree->nodes.items->task = tree->cut_after;
	summary_keep(summary, tree->nodes.items, tree->nodes.count);
}

/* One more tree costs little in a pass, so all are built again if one has no summary. */
static int load_or_build(struct tree_job *jobs, size_t count, struct error *error)
{
	struct summary summaries[MAX_TREES_AT_ONCE];
	int result = 0;

	open_summaries(summaries, jobs, count);
	for (size_t i = 0; result == 0 && i < count; i++)
		result = load(&jobs[i], &summaries[i]);
	if (result < 0) {
		if ((result = build_trees(jobs, count, error)) == TOO_MANY_PATHS)
			summary_keep(summaries, NULL, 0);
		for (size_t i = 0; result == 0 && i < count; i++)
			keep(&jobs[i], &summaries[i]);
	}
	for (size_t i = 0; i < count; i++) {
		summary_close(&summaries[i]);
		if (result == TOO_MANY_PATHS)
			call_tree_free(jobs[i].tree);
	}
	return result;
}

static struct tree_job *find_partner(struct tree_job *jobs, size_t count, struct tree_job *job)
{
	const struct tree_part *part = &job->source.part;

	for (struct tree_job *other = jobs; other < jobs + count; other++)
		if (other != job && part->base && is_pruned_tree(part) &&
		    other->source.part.base == part->base &&
		    other->source.part.shape == part->shape)
			return other;
	return NULL;
}

static int read_unlinked(const struct analysis_request *request, const struct tree_order *orders,
                         size_t count, size_t most_nodes, struct error *error);

static void translate_nodes(const struct tree_job *job, const struct trace_member *member,
                            struct call_tree *tree)
{
	for (size_t i = 1; i < tree->nodes.count; i++) {
		struct tree_node *node = &tree->nodes.items[i];

		node->task = member->tasks[node->task];
		node->function = node->parent == NO_NODE ? job->source.images[node->task]
		                                         : member->functions[node->function];
		node->first_time = merged_time(member, node->first_time);
		shift_statistics(&node->statistics, member);
	}
}

/* The whole tree of a merged trace is the sum of its members', which may have summaries. */
static int merge_members(struct tree_job *job, struct error *error)
{
	const struct view *view = job->source.grouping.view;
	int result = 0;

	FOR_EACH(member, trace_members(view_trace(view))) {
		if (result != 0 || !view_shows_member(view, member))
			continue;

		struct call_tree tree = { 0 };
		const struct tree_order order = { view_of_member(view, member, error), WHOLE_TREE,
			                          &tree };
		result = order.view ? read_unlinked(job->source.request, &order, 1, job->most_nodes,
		                                    error)
		                    : -1;
		if (result == 0)
			translate_nodes(job, member, &tree);
		if (result == 0 &&
		    !merge_nodes(&job->source, tree.nodes.items, tree.nodes.count, job->tree))
			result = fail_memory(error);
		if (result == 0 && job->tree->nodes.count > job->most_nodes)
			result = TOO_MANY_PATHS;
		call_tree_free(&tree);
		view_free(order.view);
	}
	if (result == TOO_MANY_PATHS)
		call_tree_free(job->tree);
	return result;
}

/* Only a single tree may have a limit to its nodes. */
static int read_unlinked(const struct analysis_request *request, const struct tree_order *orders,
                         size_t count, size_t most_nodes, struct error *error)
{
	struct tree_job jobs[MAX_TREES_AT_ONCE] = { 0 };
	bool is_fine = true;

	for (size_t i = 0; i < count; i++) {
		jobs[i].tree = orders[i].tree;
		jobs[i].most_nodes = most_nodes;
		call_tree_free(orders[i].tree);
		is_fine = is_fine && tree_source_init(&jobs[i].source, orders[i].view, request,
		                                      orders[i].part);
	}
	for (size_t i = 0; i < count; i++)
		jobs[i].partner = find_partner(jobs, count, &jobs[i]);

	const bool adds_up =
		count == 1 && is_whole_tree(&orders->part) && is_merged(view_trace(orders->view));
	int result = !is_fine  ? fail_memory(error)
	             : adds_up ? merge_members(jobs, error)
	                       : load_or_build(jobs, count, error);
	for (size_t i = 0; i < count; i++)
		tree_source_free(&jobs[i].source);
	return result;
}

static int link_all(const struct tree_order *orders, size_t count,
                    bool (*link)(struct call_tree *tree), struct error *error)
{
	for (size_t i = 0; i < count; i++)
		if (!link(orders[i].tree))
			return fail_memory(error);
	return 0;
}

int call_trees_read(const struct analysis_request *request, const struct tree_order *orders,
                    size_t count, struct error *error)
{
	return read_unlinked(request, orders, count, SIZE_MAX, error) < 0
	               ? -1
	               : link_all(orders, count, call_tree_link, error);
}

int call_tree_read_if_small(struct view *view, const struct analysis_request *request,
                            struct call_tree *tree, struct error *error)
{
	const struct tree_order order = { view, WHOLE_TREE, tree };
	int result = read_unlinked(request, &order, 1, MOST_NODES_OF_SMALL_TREE, error);

	return result ? result : link_all(&order, 1, call_tree_link, error);
}

int call_trees_read_in_order(const struct analysis_request *request,
                             const struct tree_order *orders, size_t count, struct error *error)
{
	int result = 0;

	for (const struct tree_order *order = orders; !result && order < orders + count; order++) {
		size_t most_paths = order->part.most_paths;
		size_t most_nodes = most_paths >= UINT32_MAX
		                            ? SIZE_MAX
		                            : MAX(MOST_NODES_OF_SMALL_TREE, 2 * most_paths);

		if (order->part.shape == TREE_OF_CALLEES)
			result = read_unlinked(
				request,
				&(struct tree_order){ order->view, WHOLE_TREE, order->tree }, 1,
				most_nodes, error);
	}
	if (result == TOO_MANY_PATHS)
		result = read_unlinked(request, orders, count, SIZE_MAX, error);
	return result ? result : link_all(orders, count, call_tree_sort_and_link, error);
}
