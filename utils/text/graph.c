#include "text/graph.h"

#include <inttypes.h>

#include "analysis/grouping.h"
#include "analysis/inverted_tree.h"
#include "analysis/totals.h"
#include "analysis/tree_noise.h"
#include "filter/suggest.h"
#include "read/off_cpu.h"
#include "text/graph_fields.h"
#include "text/named_function.h"
#include "text/tree_text.h"

/*
 * The default share for the tree of all callers, in percent. Without folding, that tree has every
 * path many times.
 */
#define SHARE_FOR_ALL_CALLERS 1

/* The trees of one trace. */
struct side {
	struct view *view;
	struct call_tree whole; /* if `is_large`, only the paths to the function, or nothing */
	bool is_large;
	struct call_tree derived;  /* focused on a function, inverted, or pruned */
	uint8_t *is_root;          /* for each node of `whole`, after call_tree_focus() */
	ARRAY(uint32_t) functions; /* those with the wanted name: several only with --srcline */
};

struct graph {
	struct tree_text text;
	struct graph_settings settings;
	struct analysis_request request;
	struct grouping grouping; /* of the first view */
	struct side sides[2];
};

static struct buffer *output_of(const struct graph *graph)
{
	return &graph->text.printer->output.text;
}

static void print_backtrace(const struct graph *graph, uint32_t index, size_t number)
{
	const struct side *side = &graph->sides[0];
	const struct tree_node *nodes = side->whole.nodes.items;
	struct buffer *out = output_of(graph);
	ARRAY(uint32_t) path = { 0 };

	buffer_printf(out, " backtrace #%zu: hit %" PRIu64 ", time ", number,
	              nodes[index].statistics.calls);
	print_duration(graph->text.printer, nodes[index].statistics.total);
	buffer_put_byte(out, '\n');
	for (; nodes[index].parent != NO_NODE; index = nodes[index].parent)
		out->failed |= !ARRAY_PUSH(&path, index);
	for (size_t level = 0; level < path.count; level++) {
		const struct tree_node *node = &nodes[path.items[path.count - 1 - level]];

		buffer_printf(out, "   [%zu] ", level);
		print_text(graph->text.printer, call_tree_name(side->view, node));
		buffer_printf(out, " (0x%" PRIx64 ")\n",
		              node_address(view_trace(side->view), node));
	}
	buffer_put_byte(out, '\n');
	free(path.items);
}

static int by_time_spent(const void *left_index, const void *right_index, void *nodes)
{
	const struct tree_node *left = (struct tree_node *)nodes + *(const uint32_t *)left_index;
	const struct tree_node *right = (struct tree_node *)nodes + *(const uint32_t *)right_index;

	if (left->statistics.total != right->statistics.total)
		return COMPARE(right->statistics.total, left->statistics.total);
	return COMPARE(left->first_time, right->first_time);
}

static void print_backtraces(const struct graph *graph, const struct tree_node *image)
{
	const struct side *side = &graph->sides[0];
	struct tree_node *nodes = side->whole.nodes.items;
	uint64_t least_time = least_time_of(&graph->settings, image->statistics.total);
	ARRAY(uint32_t) roots = { 0 };
	size_t folded = 0;
	bool has_more = false; /* one folded backtrace may stand for several */

	for (uint32_t index = 1; index < side->whole.nodes.count; index++) {
		has_more |= is_folded_node(&nodes[index]) &&
		            nodes[nodes[index].parent].function == image->function;
		if (!side->is_root[index] ||
		    view_task(side->view, nodes[index].task)->record.image != image->function)
			continue;
		if (nodes[index].statistics.total < least_time)
			folded++;
		else
			output_of(graph)->failed |= !ARRAY_PUSH(&roots, index);
	}
	if (roots.count)
		qsort_r(roots.items, roots.count, sizeof(*roots.items), by_time_spent, nodes);
	buffer_put_text(output_of(graph), "=============== BACKTRACE ===============\n");
	for (size_t i = 0; i < roots.count && output_continues(&graph->text.printer->output); i++)
		print_backtrace(graph, roots.items[i], i);
	if (folded)
		buffer_printf(output_of(graph), " [%s%zu more under %g%%]\n\n",
		              has_more ? "at least " : "", folded, graph->settings.least_share);
	free(roots.items);
}

static void print_title(const struct graph *graph, const struct tree_node *image)
{
	const struct tree_text *text = &graph->text;
	const char *function = graph->settings.function;
	const char *program = text->pair ? text->pair->names.items[image->function]
	                                 : call_tree_name(text->view, image);
	struct buffer *out = output_of(graph);

	buffer_put_text(out, graph->settings.shows_callers ? "# Function Caller Graph for '"
	                                                   : "# Function Call Graph for '");
	print_untrusted(text->printer, function ? function : program, 0);
	if (text->pair) {
		buffer_put_text(out, "' (program: ");
		print_untrusted(text->printer, program, 0);
		buffer_put_text(out, ")\n");
	} else {
		buffer_printf(out, "' (session: %08x%08x)\n",
		              (uint32_t)view_task(text->view, image->task)->record.pid,
		              image->function);
	}
}

static void print_images(const struct graph *graph, struct call_tree *tree)
{
	const struct graph_settings *settings = &graph->settings;
	const struct tree_node *nodes = tree->nodes.items;

	FOR_EACH_BRANCH(image, tree, NO_NODE) {
		print_title(graph, &nodes[image]);
		if (settings->function && !settings->shows_callers && !graph->text.pair)
			print_backtraces(graph, &nodes[image]);
		buffer_put_text(output_of(graph),
		                settings->shows_callers
		                        ? "========= FUNCTION CALLER GRAPH =========\n"
		                        : "========== FUNCTION CALL GRAPH ==========\n");
		print_tree(&graph->text, tree,
		           settings->function ? nodes[image].first_child : image);
	}
	if (tree->cut_after)
		buffer_printf(output_of(graph),
		              "# The paths are too many and too long: callers beyond %u levels are "
		              "left out.\n",
		              tree->cut_after);
}

static int by_id(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static bool consider(struct side *side, uint32_t function, const char *wanted,
                     struct suggestions *suggestions)
{
	const char *name = view_name(side->view, function);

	if (equals(name, wanted))
		return ARRAY_PUSH(&side->functions, function);
	suggestions_consider(suggestions, name);
	return true;
}

/* The functions that were called come from the whole tree, or else from the totals. */
static int find_functions(const struct graph *graph, struct side *side,
                          struct suggestions *suggestions, struct error *error)
{
	AUTO_FREE bool *is_seen =
		calloc(trace_functions(view_trace(side->view))->count, sizeof(*is_seen));
	struct error unknown;
	uint32_t named = function_named(side->view, suggestions->wanted, &unknown);
	const char *wanted = named ? view_name(side->view, named) : suggestions->wanted;
	total_list rows = { 0 };
	int result = side->is_large
	                     ? total_by(side->view,
	                                &(struct analysis_request){ .by = graph->request.by },
	                                &rows, error)
	                     : 0;
	bool is_fine = is_seen != NULL;

	FOR_EACH(row, &rows)
		is_fine = is_fine && consider(side, group_of(&graph->grouping, row->function),
		                              wanted, suggestions);
	free(rows.items);
	FOR_EACH(node, &side->whole.nodes) {
		if (!is_fine || node->parent == NO_NODE || is_seen[node->function])
			continue;
		is_seen[node->function] = true;
		is_fine = consider(side, node->function, wanted, suggestions);
	}
	ARRAY_SORT(&side->functions, by_id);
	return is_fine ? result : fail_memory(error);
}

/* Two traces are paired by all their paths. */
static int read_whole_tree(const struct graph *graph, struct side *side, struct error *error)
{
	const struct graph_settings *settings = &graph->settings;

	if (graph->sides[1].view ||
	    (!settings->shows_callers && !settings->function && settings->least_share <= 0))
		return call_tree_read_part(side->view, &graph->request, WHOLE_TREE, &side->whole,
		                           error);

	int result = call_tree_read_if_small(side->view, &graph->request, &side->whole, error);
	side->is_large = result == TOO_MANY_PATHS;
	return MIN(result, 0);
}

static int read_sides(struct graph *graph, struct error *error)
{
	const struct graph_settings *settings = &graph->settings;
	bool is_diff = graph->sides[1].view != NULL;
	const struct analysis_request request = {
		.by = settings->shows_sources && !is_diff ? BY_DEFINITION : BY_FUNCTION,
		.compensates = settings->compensates,
		.with_spreads = is_diff || graph->text.fields >= 1 << GRAPH_TOTAL_AVG,
	};
	struct suggestions suggestions = { .wanted = settings->function };
	AUTO_BUFFER struct buffer advice = { 0 };

	graph->request = request;
	if (!grouping_init(&graph->grouping, graph->text.view, request.by))
		return fail_memory(error);
	for (struct side *side = graph->sides; side <= graph->sides + is_diff; side++)
		if (read_whole_tree(graph, side, error) < 0 ||
		    (settings->function && find_functions(graph, side, &suggestions, error) < 0))
			return -1;

	if (!find_unhooked_groups(&graph->grouping, &graph->text.unhooked))
		return fail_memory(error);
	if (!settings->function || graph->sides[0].functions.count ||
	    graph->sides[1].functions.count)
		return 0;
	if (starts_with(settings->function, BLOCKED_NAME) &&
	    off_cpu_load(view_trace(graph->text.view), error) < 0)
		return -1;
	if (is_several_functions(graph->text.view, settings->function, error))
		return -1;
	put_suggestions(&advice, &suggestions);
	return fail(error, "cannot find graph for '%s': the trace shows no call of it%s",
	            settings->function, buffer_text(&advice));
}

/*
 * Each image is folded relative to its own time, so the shortest image decides what can be left out
 * of all.
 */
static uint64_t shortest_image_time(const struct call_tree *tree)
{
	const struct tree_node *nodes = tree->nodes.items;
	uint64_t time = UINT64_MAX;

	FOR_EACH_BRANCH(image, tree, NO_NODE)
		time = MIN(time, nodes[image].statistics.total);
	return time;
}

static bool focus(struct side *side, uint32_t function, struct call_tree *focused)
{
	free(side->is_root);
	side->is_root = calloc(side->whole.nodes.count, 1);
	return side->is_root && call_tree_focus(&side->whole, function, focused, side->is_root);
}

/*
 * Returns the tree to show, for the function at `position` in the side's list if there is one. NULL
 * when memory runs out.
 */
static struct call_tree *shape(const struct graph_settings *settings, struct side *side,
                               size_t position)
{
	uint32_t function =
		position < side->functions.count ? side->functions.items[position] : ALL_FUNCTIONS;
	bool is_fine;

	if (!settings->function && !settings->shows_callers)
		return &side->whole;
	call_tree_free(&side->derived);
	if (settings->function && position >= side->functions.count) {
		is_fine = call_tree_link(&side->derived);
	} else if (settings->shows_callers) {
		uint64_t least_time =
			settings->function
				? 0
				: least_time_of(settings, shortest_image_time(&side->whole));

		is_fine = call_tree_invert(&side->whole, function, least_time, &side->derived) &&
		          call_tree_order_by_time(&side->derived);
	} else {
		is_fine = focus(side, function, &side->derived);
	}
	return is_fine ? &side->derived : NULL;
}

/*
 * Finds the paths to a function among its callers. Where they are too deep for that, it takes the
 * whole tree.
 */
static int read_backtraces(struct graph *graph, struct tree_part part, struct error *error)
{
	struct side *side = graph->sides;
	struct call_tree callers, unused = { 0 };

	part.is_inverted = true;
	call_tree_free(&side->whole);

	int result = call_tree_read_part(side->view, &graph->request, part, &callers, error);
	if (result == 0 && callers.cut_after)
		result = call_tree_read_part(side->view, &graph->request, WHOLE_TREE, &side->whole,
		                             error);
	else if (result == 0 && !call_tree_turn_back(&callers, &side->whole))
		result = fail_memory(error);
	call_tree_free(&callers);
	if (result == 0 && !focus(side, part.function, &unused))
		result = fail_memory(error);
	call_tree_free(&unused);
	return result;
}

/* As shape(), straight from the calls. */
static int read_shape(struct graph *graph, size_t position, struct error *error)
{
	struct side *side = graph->sides;
	struct tree_part part = {
		.function = side->functions.count ? side->functions.items[position] : ALL_FUNCTIONS,
		.is_inverted = graph->settings.shows_callers,
		.least_share = graph->settings.least_share,
	};

	call_tree_free(&side->derived);
	if (graph->settings.function && !part.is_inverted &&
	    read_backtraces(graph, part, error) < 0)
		return -1;
	if (call_tree_read_part(side->view, &graph->request, part, &side->derived, error) < 0)
		return -1;
	return !part.is_inverted || call_tree_order_by_time(&side->derived) ? 0
	                                                                    : fail_memory(error);
}

static int print_alone(struct graph *graph, struct error *error)
{
	struct side *side = graph->sides;

	for (size_t i = 0; i < MAX(side->functions.count, 1); i++) {
		if (side->is_large && read_shape(graph, i, error) < 0)
			return -1;

		struct call_tree *tree =
			side->is_large ? &side->derived : shape(&graph->settings, side, i);
		if (!tree)
			return fail_memory(error);
		print_images(graph, tree);
	}
	return 0;
}

static bool make_pair(struct graph *graph, struct tree_pair *pair)
{
	const struct graph_settings *settings = &graph->settings;
	struct side *base = &graph->sides[0], *other = &graph->sides[1];
	const struct call_tree *trees[2] = { &base->whole, &other->whole };

	for (size_t i = 0; settings->function && i < 2; i++)
		if (!(trees[i] = shape(settings, &graph->sides[i], 0)))
			return false;
	if (!tree_pair_make(base->view, trees[0], other->view, trees[1], pair))
		return false;
	if (!settings->shows_callers)
		return true;

	uint64_t run_time = MIN(shortest_image_time(trees[0]), shortest_image_time(trees[1]));
	return (settings->function || tree_pair_invert(pair, least_time_of(settings, run_time))) &&
	       call_tree_order_by_time(&pair->tree);
}

static int print_pair(struct graph *graph, struct view *const views[2], struct error *error)
{
	struct tree_pair pair = { 0 };
	AUTO_FREE bool *is_noise = NULL;
	int result = make_pair(graph, &pair)
	                     ? find_tree_noise(views, &pair, graph->settings.shows_callers,
	                                       &is_noise, error)
	                     : fail_memory(error);

	if (result == 0) {
		struct graph paired = *graph;

		paired.text.pair = &pair;
		paired.text.is_noise = is_noise;
		print_diff_title(graph->text.printer, views, graph->text.fields);
		print_images(&paired, &pair.tree);
	}
	tree_pair_free(&pair);
	return result;
}

static int settle(struct graph *graph, struct error *error)
{
	struct graph_settings *settings = &graph->settings;
	bool is_diff = graph->sides[1].view != NULL;
	struct field_table table = FIELD_TABLE(graph_fields);

	table.extra_count = GRAPH_FIELD_COUNT - GRAPH_TOTAL_ESTIMATES;
	graph->text.settings = settings;
	graph->text.fields = 1 << GRAPH_TOTAL;
	if (parse_fields(table, settings->fields, &graph->text.fields, error) < 0)
		return -1;
	if (is_diff)
		/* The two traces have different addresses. */
		graph->text.fields &= ~(1U << GRAPH_ADDRESS);
	if (settings->shows_callers && !settings->function && !settings->has_least_share)
		settings->least_share = SHARE_FOR_ALL_CALLERS;
	return 0;
}

int print_graph(struct printer *printer, struct view *const views[2],
                const struct graph_settings *settings, struct error *error)
{
	struct graph graph = { .text = { .printer = printer, .view = views[0] },
		               .settings = *settings,
		               .sides = { { .view = views[0] }, { .view = views[1] } } };
	int result = settle(&graph, error) < 0 ? -1 : read_sides(&graph, error);

	if (result == 0)
		result = views[1] ? print_pair(&graph, views, error) : print_alone(&graph, error);
	for (struct side *side = graph.sides; side < graph.sides + 2; side++) {
		call_tree_free(&side->whole);
		call_tree_free(&side->derived);
		free(side->is_root);
		free(side->functions.items);
	}
	grouping_free(&graph.grouping);
	map_free(&graph.text.unhooked);
	return result;
}
