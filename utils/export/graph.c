#include "export/graph.h"

#include <inttypes.h>

#include "analysis/call_tree.h"
#include "base/units.h"
#include "export/fields.h"
#include "export/value_text.h"
#include "filter/suggest.h"

enum {
	TOTAL,
	SELF,
	ADDRESS,
	TOTAL_AVG,
	TOTAL_MAX,
	TOTAL_MIN,
	SELF_AVG,
	SELF_MAX,
	SELF_MIN,
	FIELD_COUNT
};
enum {
	INDENT = 3
};

static const struct field fields[FIELD_COUNT] = {
	{ "total", "total-time", "TOTAL TIME", 10 }, { "self", "self-time", "SELF TIME", 10 },
	{ "addr", "address", "ADDRESS  ", 12 },      { "total-avg", NULL, "TOTAL AVG", 10 },
	{ "total-max", NULL, "TOTAL MAX", 10 },      { "total-min", NULL, "TOTAL MIN", 10 },
	{ "self-avg", NULL, "SELF AVG", 10 },        { "self-max", NULL, "SELF MAX", 10 },
	{ "self-min", NULL, "SELF MIN", 10 },
};

struct graph {
	struct printer *printer;
	struct view *view;
	const struct graph_settings *settings;
	uint32_t chosen;
	struct call_tree whole, focused;
	uint8_t *is_root;     /* for each node of `whole` */
	struct buffer margin; /* the lines that lead down to later siblings */
};

static uint64_t address_of(const struct graph *graph, const struct tree_node *node)
{
	const struct trace *trace = graph->view->trace;

	return node->parent == NO_NODE
	               ? 0
	               : trace_function_address(trace, &trace->tasks.items[node->task],
	                                        node->function, node->first_time);
}

/* `node` is NULL for a row of blanks. */
static void print_fields(const struct graph *graph, const struct tree_node *node)
{
	const struct statistics *all = node ? &node->statistics : &(struct statistics){ 0 };
	uint64_t calls = MAX(all->calls, 1);
	const uint64_t times[FIELD_COUNT] = { all->total,
		                              all->self,
		                              0,
		                              all->totals.sum / calls,
		                              all->totals.max,
		                              all->totals.min,
		                              all->selves.sum / calls,
		                              all->selves.max,
		                              all->selves.min };
	struct buffer *out = &graph->printer->output.text;

	for (size_t position = 0; position < FIELD_COUNT; position++) {
		if (!(graph->chosen >> position & 1))
			continue;
		buffer_put_text(out, "  ");
		if (position == ADDRESS)
			buffer_printf(out, "%12.0" PRIx64, node ? address_of(graph, node) : 0);
		else
			print_duration(graph->printer, times[position]);
	}
	buffer_put_text(out, graph->chosen ? " : " : "");
	buffer_put(out, graph->margin.data, graph->margin.size);
}

static const char *program_name(const struct graph *graph, const struct tree_node *image_node)
{
	const struct trace *trace = graph->view->trace;
	const struct trace_image *image =
		trace_image_of(trace, &trace->tasks.items[image_node->task]);

	return image ? file_name(image->path) : "[unknown]";
}

static void print_node(const struct graph *graph, const struct tree_node *node, bool is_branch)
{
	struct buffer *out = &graph->printer->output.text;
	AUTO_BUFFER struct buffer source = { 0 };

	print_fields(graph, node);
	buffer_put_text(out, is_branch ? " +-(" : "(");
	put_decimal(out, node->statistics.calls);
	buffer_put_text(out, ") ");
	if (node->parent == NO_NODE)
		print_untrusted(graph->printer, program_name(graph, node), 0);
	else
		print_text(graph->printer, name_of(&graph->view->names, node->function)->text);
	if (graph->settings->shows_sources && node->parent != NO_NODE &&
	    put_source(&source, &graph->view->trace->functions.items[node->function])) {
		buffer_put_text(out, " [");
		print_text(graph->printer, buffer_text(&source));
		buffer_put_byte(out, ']');
	}
	buffer_put_byte(out, '\n');
}

static bool has_siblings(const struct tree_node *nodes, uint32_t index)
{
	return nodes[index].next_sibling || nodes[nodes[index].parent].first_child != index;
}

/* Without recursion, since the tree is as deep as the program's stack was. An only child stays in
 * its parent's column. */
static void print_subtree(struct graph *graph, const struct tree_node *nodes, uint32_t root)
{
	struct buffer *out = &graph->printer->output.text;

	for (uint32_t index = root; output_continues(&graph->printer->output);) {
		bool is_branch = index != root && has_siblings(nodes, index);

		print_node(graph, &nodes[index], is_branch);
		buffer_put_text(&graph->margin, !is_branch                  ? ""
		                                : nodes[index].next_sibling ? " | "
		                                                            : "   ");
		if (nodes[index].first_child) {
			index = nodes[index].first_child;
			continue;
		}
		for (; index != root && !nodes[index].next_sibling; index = nodes[index].parent)
			graph->margin.size -=
				has_siblings(nodes, index) && !graph->margin.failed ? INDENT : 0;
		if (index == root)
			break;
		print_fields(graph, NULL);
		buffer_put_byte(out, '\n');
		graph->margin.size -= graph->margin.failed ? 0 : INDENT;
		index = nodes[index].next_sibling;
	}
	buffer_put_byte(out, '\n');
}

static void print_backtrace(struct graph *graph, uint32_t index, size_t number)
{
	const struct tree_node *nodes = graph->whole.nodes.items;
	struct buffer *out = &graph->printer->output.text;
	ARRAY(uint32_t) path = { 0 };

	buffer_printf(out, " backtrace #%zu: hit %" PRIu64 ", time ", number,
	              nodes[index].statistics.calls);
	print_duration(graph->printer, nodes[index].statistics.total);
	buffer_put_byte(out, '\n');
	for (; nodes[index].parent != NO_NODE; index = nodes[index].parent)
		out->failed |= !ARRAY_PUSH(&path, index);
	for (size_t level = 0; level < path.count; level++) {
		const struct tree_node *node = &nodes[path.items[path.count - 1 - level]];

		buffer_printf(out, "   [%zu] ", level);
		print_text(graph->printer, name_of(&graph->view->names, node->function)->text);
		buffer_printf(out, " (0x%" PRIx64 ")\n", address_of(graph, node));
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

static void print_backtraces(struct graph *graph, uint32_t image)
{
	struct tree_node *nodes = graph->whole.nodes.items;
	ARRAY(uint32_t) roots = { 0 };

	for (uint32_t index = 1; index < graph->whole.nodes.count; index++)
		if (graph->is_root[index] &&
		    graph->view->trace->tasks.items[nodes[index].task].record.image == image)
			graph->printer->output.text.failed |= !ARRAY_PUSH(&roots, index);
	if (roots.count)
		qsort_r(roots.items, roots.count, sizeof(*roots.items), by_time_spent, nodes);
	buffer_put_text(&graph->printer->output.text,
	                "=============== BACKTRACE ===============\n");
	for (size_t i = 0; i < roots.count && output_continues(&graph->printer->output); i++)
		print_backtrace(graph, roots.items[i], i);
	free(roots.items);
}

static void print_image(struct graph *graph, const struct tree_node *nodes, uint32_t index)
{
	const char *function = graph->settings->function;
	struct buffer *out = &graph->printer->output.text;
	const char *lead = "# ";

	buffer_put_text(out, "# Function Call Graph for '");
	print_untrusted(graph->printer, function ? function : program_name(graph, &nodes[index]),
	                0);
	buffer_printf(out, "' (session: %08x%08x)\n",
	              (uint32_t)graph->view->trace->tasks.items[nodes[index].task].record.pid,
	              nodes[index].function);
	if (function)
		print_backtraces(graph, nodes[index].function);
	buffer_put_text(out, "========== FUNCTION CALL GRAPH ==========\n");
	for (size_t position = 0; position < FIELD_COUNT; position++) {
		if (graph->chosen >> position & 1) {
			buffer_printf(out, "%s%*s", lead, fields[position].width,
			              fields[position].title);
			lead = "  ";
		}
	}
	buffer_put_text(out, graph->chosen ? "   FUNCTION\n" : "");
	print_subtree(graph, nodes, function ? nodes[index].first_child : index);
}

static int focus(struct graph *graph, struct error *error)
{
	const char *wanted = graph->settings->function;
	struct names *names = &graph->view->names;
	struct suggestions suggestions = { .wanted = wanted };
	AUTO_BUFFER struct buffer advice = { 0 };

	for (uint32_t function = 1; function < graph->view->trace->functions.count; function++) {
		const char *mangled = graph->view->trace->functions.items[function].name;

		if (!names->by_function[function].id)
			continue;
		if (equals(name_of(names, function)->text, wanted) ||
		    (mangled && equals(mangled, wanted))) {
			graph->is_root = calloc(graph->whole.nodes.count, 1);
			if (!graph->is_root ||
			    !call_tree_focus(&graph->whole, namesake_of(names, function),
			                     &graph->focused, graph->is_root))
				return fail_memory(error);
			return 0;
		}
		suggestions_consider(&suggestions, name_of(names, function)->text);
	}
	put_suggestions(&advice, &suggestions);
	return fail(error, "cannot find graph for '%s': the trace shows no call of it%s", wanted,
	            buffer_text(&advice));
}

int print_graph(struct printer *printer, struct view *view, const struct graph_settings *settings,
                struct error *error)
{
	struct graph graph = {
		.printer = printer, .view = view, .settings = settings, .chosen = 1 << TOTAL
	};
	bool is_fine =
		parse_fields(FIELD_TABLE(fields), settings->fields, &graph.chosen, error) == 0 &&
		call_tree_build(view, graph.chosen >= 1 << TOTAL_AVG, &graph.whole, error) == 0 &&
		(!settings->function || focus(&graph, error) == 0);
	const struct tree_node *nodes =
		(settings->function ? graph.focused : graph.whole).nodes.items;

	for (uint32_t image = is_fine ? nodes[NO_NODE].first_child : NO_NODE; image;
	     image = nodes[image].next_sibling)
		print_image(&graph, nodes, image);
	call_tree_free(&graph.whole);
	call_tree_free(&graph.focused);
	buffer_free(&graph.margin);
	free(graph.is_root);
	return is_fine ? 0 : -1;
}
