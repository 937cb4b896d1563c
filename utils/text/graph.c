#include "text/graph.h"

#include <inttypes.h>

#include "analysis/grouping.h"
#include "analysis/inverted_tree.h"
#include "analysis/totals.h"
#include "analysis/tree_noise.h"
#include "analysis/tree_spread.h"
#include "filter/suggest.h"
#include "read/off_cpu.h"
#include "text/graph_fields.h"
#include "text/named_function.h"
#include "text/tree_text.h"
#include "text/weight_text.h"

/*
 * The default share for the tree of all callers, in percent. Without folding, that tree has every
 * path many times.
 */
#define SHARE_FOR_ALL_CALLERS 1

/* The same for one function, in a trace where it may have millions of paths. */
#define SHARE_FOR_MANY_CALLERS 0.01

/* The trees of one trace. */
struct side {
	struct view *view;
	struct call_tree whole;    /* in a large graph only the backtraces, or nothing */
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
	bool is_large; /* a trace has too many paths to hold them all */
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
	const struct weight *weight = trace_weight(view_trace(side->view));
	ARRAY(uint32_t) path = { 0 };

	buffer_printf(out, " backtrace #%zu: ", number);
	if (weight) {
		put_weight(out, weight, nodes[index].statistics.total);
	} else {
		buffer_printf(out, "hit %" PRIu64 ", time ", nodes[index].statistics.calls);
		print_duration(graph->text.printer, nodes[index].statistics.total);
	}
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
	uint64_t folded = 0, unlisted = 0;

	for (uint32_t index = 1; index < side->whole.nodes.count; index++) {
		if (is_folded_node(&nodes[index]) &&
		    nodes[nodes[index].parent].function == image->function)
			unlisted = MAX(nodes[index].statistics.calls, 1);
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
	if (folded || unlisted)
		buffer_printf(output_of(graph), " [%s%" PRIu64 " more under %g%%]\n\n",
		              unlisted ? "at least " : "", folded + unlisted,
		              graph->settings.least_share);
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

/* A large graph does not know yet which functions were called. */
static bool find_functions(const struct graph *graph, struct side *side)
{
	size_t count = trace_functions(view_trace(side->view))->count;
	AUTO_FREE bool *is_candidate = calloc(count + 1, sizeof(*is_candidate));
	struct error unknown;
	uint32_t named = function_named(side->view, graph->settings.function, &unknown);
	const char *wanted = named ? view_name(side->view, named) : graph->settings.function;
	struct grouping grouping = { 0 };
	bool is_fine = is_candidate && grouping_init(&grouping, side->view, graph->request.by);

	for (uint32_t id = 1; is_fine && graph->is_large && id < count; id++)
		is_candidate[id] = group_of(&grouping, id) == id &&
		                   !has_trait(view_function(side->view, id), TRAIT_EVENT);
	FOR_EACH(node, &side->whole.nodes)
		if (is_fine && node->parent != NO_NODE)
			is_candidate[node->function] = true;
	for (uint32_t id = 1; is_fine && id < count; id++)
		if (is_candidate[id] && equals(view_name(side->view, id), wanted))
			is_fine = ARRAY_PUSH(&side->functions, id);
	grouping_free(&grouping);
	return is_fine;
}

static int fail_to_find(const struct graph *graph, struct error *error)
{
	const char *function = graph->settings.function;
	struct suggestions suggestions = { .wanted = function };
	AUTO_BUFFER struct buffer advice = { 0 };

	if (starts_with(function, BLOCKED_NAME) &&
	    off_cpu_load(view_trace(graph->text.view), error) < 0)
		return -1;
	if (is_several_functions(graph->text.view, function, error))
		return -1;
	for (size_t i = 0; i < 2 && graph->sides[i].view; i++) {
		total_list rows = { 0 };
		int result = total_by(graph->sides[i].view, &(struct analysis_request){ 0 }, &rows,
		                      error);

		FOR_EACH(row, &rows)
			if (!equals(row->name, function))
				suggestions_consider(&suggestions, row->name);
		free(rows.items);
		if (result < 0)
			return -1;
	}
	put_suggestions(&advice, &suggestions);
	return fail(error, "cannot find graph for '%s': the trace shows no call of it%s", function,
	            buffer_text(&advice));
}

static int read_whole_trees(struct graph *graph, struct error *error)
{
	const struct graph_settings *settings = &graph->settings;
	bool shows_all =
		!settings->shows_callers && !settings->function && settings->least_share <= 0;
	int result = 0;

	for (struct side *side = graph->sides; !result && side < graph->sides + 2 && side->view;
	     side++)
		result = shows_all ? call_trees_read(&graph->request,
		                                     &(struct tree_order){ side->view, WHOLE_TREE,
		                                                           &side->whole },
		                                     1, error)
		                   : call_tree_read_if_small(side->view, &graph->request,
		                                             &side->whole, error);
	if ((graph->is_large = result == TOO_MANY_PATHS))
		call_tree_free(&graph->sides[0].whole);
	return MIN(result, 0);
}

static int read_sides(struct graph *graph, struct error *error)
{
	const struct graph_settings *settings = &graph->settings;
	bool is_diff = graph->sides[1].view != NULL;

	graph->request = (struct analysis_request){
		.by = settings->shows_sources && !is_diff ? BY_DEFINITION : BY_FUNCTION,
		.compensates = settings->compensates,
		.with_spreads = is_diff || graph->text.fields >= 1 << GRAPH_TOTAL_AVG,
	};
	if (!grouping_init(&graph->grouping, graph->text.view, graph->request.by))
		return fail_memory(error);
	if (read_whole_trees(graph, error) < 0)
		return -1;
	for (size_t i = 0; settings->function && i <= is_diff; i++)
		if (!find_functions(graph, &graph->sides[i]))
			return fail_memory(error);
	if (!find_unhooked_groups(&graph->grouping, &graph->text.unhooked))
		return fail_memory(error);
	return !settings->function || graph->sides[0].functions.count ||
	                       graph->sides[1].functions.count
	               ? 0
	               : fail_to_find(graph, error);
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

/* As shape() for each side, straight from the calls. */
static int read_shapes(struct graph *graph, size_t position, struct error *error)
{
	const struct graph_settings *settings = &graph->settings;
	struct side *first = graph->sides;
	struct tree_part part = { .shape = settings->shows_callers ? TREE_OF_CALLERS
		                                                   : TREE_OF_CALLEES,
		                  .least_share = settings->least_share,
		                  .base = graph->sides[1].view ? first->view : NULL };
	const bool has_backtraces = settings->function && !settings->shows_callers && !part.base;
	struct tree_order orders[2];
	size_t count = 0;

	for (struct side *side = first; side < first + 2 && side->view; side++) {
		if (settings->function && !side->functions.count)
			continue;
		part.function =
			settings->function ? side->functions.items[position] : ALL_FUNCTIONS;
		orders[count++] = (struct tree_order){ side->view, part, &side->derived };
	}
	part.shape = TREE_OF_BACKTRACES;
	if (has_backtraces)
		orders[count++] = (struct tree_order){ first->view, part, &first->whole };
	if (call_trees_read(&graph->request, orders, count, error) < 0)
		return -1;

	struct call_tree unused = { 0 };
	bool is_fine = (!has_backtraces || focus(first, part.function, &unused)) &&
	               (!settings->shows_callers || call_tree_order_by_time(&first->derived));
	call_tree_free(&unused);
	return is_fine ? 0 : fail_memory(error);
}

static bool has_calls(const struct call_tree *tree)
{
	return tree->nodes.count > 1;
}

/* Like `report`, it leaves the spread out if -f lists the fields. */
static int print_with_spreads(struct graph *graph, size_t position, struct call_tree *tree,
                              struct error *error)
{
	const struct graph_settings *settings = &graph->settings;
	const struct side *side = graph->sides;
	const struct tree_part part = { settings->function ? side->functions.items[position]
		                                           : ALL_FUNCTIONS,
		                        settings->shows_callers ? TREE_OF_CALLERS : TREE_OF_CALLEES,
		                        .least_share = settings->least_share };
	AUTO_FREE struct spread *spreads = NULL;

	if (is_merged(view_trace(side->view)) && (!settings->fields || *settings->fields == '+') &&
	    !(spreads = find_tree_spreads(side->view, &graph->request, part, tree, error)))
		return -1;
	graph->text.spreads = spreads;
	print_images(graph, tree);
	graph->text.spreads = NULL;
	return 0;
}

static int print_alone(struct graph *graph, struct error *error)
{
	struct side *side = graph->sides;
	bool is_found = !graph->settings.function;

	for (size_t i = 0; i < MAX(side->functions.count, 1); i++) {
		if (graph->is_large && read_shapes(graph, i, error) < 0)
			return -1;

		struct call_tree *tree =
			graph->is_large ? &side->derived : shape(&graph->settings, side, i);
		if (!tree)
			return fail_memory(error);
		is_found |= has_calls(tree);
		if (print_with_spreads(graph, i, tree, error) < 0)
			return -1;
	}
	return is_found ? 0 : fail_to_find(graph, error);
}

static bool make_pair(struct graph *graph, struct tree_pair *pair)
{
	const struct graph_settings *settings = &graph->settings;
	struct side *base = &graph->sides[0], *other = &graph->sides[1];
	const struct call_tree *trees[2];

	for (size_t i = 0; i < 2; i++)
		if (!(trees[i] = graph->is_large      ? &graph->sides[i].derived
		                 : settings->function ? shape(settings, &graph->sides[i], 0)
		                                      : &graph->sides[i].whole))
			return false;
	if (!tree_pair_make(base->view, trees[0], other->view, trees[1], pair))
		return false;
	if (!settings->shows_callers)
		return true;
	if (!graph->is_large && !settings->function &&
	    !tree_pair_invert(pair, least_time_of(settings, MIN(shortest_image_time(trees[0]),
	                                                        shortest_image_time(trees[1])))))
		return false;
	return call_tree_order_by_time(&pair->tree);
}

static int print_pair(struct graph *graph, struct view *const views[2], struct error *error)
{
	struct tree_pair pair = { 0 };
	AUTO_FREE bool *is_noise = NULL;
	const bool is_weighed = trace_weight(view_trace(views[0]));
	int result = graph->is_large ? read_shapes(graph, 0, error) : 0;

	if (result == 0 && !make_pair(graph, &pair))
		result = fail_memory(error);
	if (result == 0 && graph->settings.function && !has_calls(&pair.tree))
		result = fail_to_find(graph, error);
	/* A heap's figures are counted, and have no noise. */
	if (result == 0 && is_weighed)
		result = (is_noise = calloc(pair.tree.nodes.count + 1, sizeof(bool)))
		                 ? 0
		                 : fail_memory(error);
	else if (result == 0)
		result = find_tree_noise(views, &pair, graph->settings.shows_callers, &is_noise,
		                         error);
	if (result == 0) {
		struct graph paired = *graph;

		paired.text.pair = &pair;
		paired.text.is_noise = is_noise;
		print_diff_title(graph->text.printer, views, graph->text.fields && !is_weighed);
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
	if (trace_weight(view_trace(graph->text.view)) &&
	    graph->text.fields >= 1 << GRAPH_TOTAL_AVG)
		return fail(error,
		            "-f: a graph of the heap has only the fields total, self and addr");
	if (is_diff)
		/* The two traces have different addresses. */
		graph->text.fields &= ~(1ULL << GRAPH_ADDRESS);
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

	if (graph.is_large && settings->shows_callers && settings->function &&
	    !settings->has_least_share)
		graph.settings.least_share = SHARE_FOR_MANY_CALLERS;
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
