/* Gets a view's call tree, or a part of it: from a summary if there is one, or from the calls. */
#include <stdio.h>

#include "analysis/summary.h"
#include "analysis/tree_building.h"

enum {
	MOST_NODES_OF_SMALL_TREE = 300000
};

static bool is_pruned(const struct tree_part *part)
{
	return part->least_share > 0 || part->most_paths;
}

static bool is_whole(const struct tree_part *part)
{
	return part->function == ALL_FUNCTIONS && !part->is_inverted && !is_pruned(part);
}

static void open_summary(struct summary *summary, const struct tree_source *source)
{
	const struct tree_part *part = &source->part;
	char subject[32], key[64];

	snprintf(subject, sizeof(subject), "%s%s%.0zu",
	         is_whole(part)      ? "tree"
	         : part->is_inverted ? "callers"
	                             : "callees",
	         part->function == ALL_FUNCTIONS ? "" : "-of-one", part->most_paths);
	summary_open(summary, source->grouping->view, subject, source->request,
	             sizeof(struct tree_node));
	snprintf(key, sizeof(key), "%a %u", part->least_share, part->function);
	summary_depend_on(summary, key, strlen(key));
	if (part->other)
		summary_close(summary); /* nothing would tell that the other trace has changed */
}

/*
 * In a summary, the root holds the facts of the whole tree. A summary of no nodes says that there
 * are too many for a small tree.
 */
static int load_or_build(const struct tree_source *source, const struct summary *summary,
                         size_t most_nodes, struct call_tree *tree, struct error *error)
{
	size_t count = 0;
	struct tree_node *nodes = summary_load(summary, &count);
	bool is_large =
		nodes && (count ? count > most_nodes : most_nodes == MOST_NODES_OF_SMALL_TREE);
	bool is_loaded =
		nodes && count && !is_large && merge_nodes(source->grouping, nodes, count, tree);

	if (is_loaded) {
		tree->least_time = nodes->first_time;
		tree->cut_after = nodes->task;
	}
	free(nodes);
	if (is_large || is_loaded)
		return is_large ? TOO_MANY_PATHS : 0;
	call_tree_free(tree);

	int result = !source->part.is_inverted && !is_pruned(&source->part)
	                     ? build_whole_tree(source, most_nodes, tree, error)
	             : source->part.is_inverted ? build_inverted_tree(source, tree, error)
	                                        : build_pruned_tree(source, tree, error);
	if (result == TOO_MANY_PATHS)
		call_tree_free(tree);
	if (result == 0 && tree->nodes.count) {
		tree->nodes.items->first_time = tree->least_time;
		tree->nodes.items->task = tree->cut_after;
	}
	if (result == TOO_MANY_PATHS || (result == 0 && tree->nodes.count))
		summary_keep(summary, tree->nodes.items, tree->nodes.count);
	return result;
}

static int read_unlinked(struct view *view, const struct analysis_request *request,
                         struct tree_part part, size_t most_nodes, struct call_tree *tree,
                         struct error *error)
{
	struct grouping grouping;
	struct tree_source source = { &grouping, request, part };
	struct summary summary;

	*tree = (struct call_tree){ 0 };
	if (!grouping_init(&grouping, view, request->by)) {
		grouping_free(&grouping);
		return fail_memory(error);
	}
	if (part.function != ALL_FUNCTIONS)
		source.part.function = group_of(&grouping, part.function);
	open_summary(&summary, &source);

	int result = load_or_build(&source, &summary, most_nodes, tree, error);
	summary_close(&summary);
	grouping_free(&grouping);
	return result;
}

int call_tree_read_part(struct view *view, const struct analysis_request *request,
                        struct tree_part part, struct call_tree *tree, struct error *error)
{
	if (read_unlinked(view, request, part, SIZE_MAX, tree, error) < 0)
		return -1;
	return call_tree_link(tree) ? 0 : fail_memory(error);
}

int call_tree_read_if_small(struct view *view, const struct analysis_request *request,
                            struct call_tree *tree, struct error *error)
{
	int result =
		read_unlinked(view, request, WHOLE_TREE, MOST_NODES_OF_SMALL_TREE, tree, error);

	return result != 0 || call_tree_link(tree) ? result : fail_memory(error);
}

int call_tree_read_in_order(struct view *view, struct tree_part part, struct call_tree *tree,
                            struct error *error)
{
	const struct analysis_request request = { 0 };
	size_t most_nodes = part.most_paths >= UINT32_MAX
	                            ? SIZE_MAX
	                            : MAX(MOST_NODES_OF_SMALL_TREE, 2 * part.most_paths);
	int result = read_unlinked(view, &request, WHOLE_TREE, most_nodes, tree, error);

	if (result == TOO_MANY_PATHS)
		result = read_unlinked(view, &request, part, SIZE_MAX, tree, error);
	return result != 0 || call_tree_sort_and_link(tree) ? result : fail_memory(error);
}
