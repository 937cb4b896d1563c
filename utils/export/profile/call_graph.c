#include "export/profile/call_graph.h"

#include "base/text.h"
#include "export/profile/paths.h"

struct connector {
	struct call_graph *graph;
	uint32_t *open_calls; /* by vertex */
	/* By node: the vertex of the nearest node, upwards, that is not hidden. */
	uint32_t *shown_as;
	uint32_t *edge_to;    /* by node: a position plus 1, or 0 */
	struct map positions; /* of the edges, plus 1 */
};

/*
 * All runs of one program share a vertex. Its name gets a suffix if a function has the same name.
 */
static const char *program_name(struct call_graph *graph, struct view *view,
                                const struct tree_node *node)
{
	const char *file = call_tree_name(view, node);
	AUTO_BUFFER struct buffer name = { 0 };

	put_printable(&name, file, strlen(file));
	while (!name.failed && string_map_get(&view_names(view)->ids, buffer_text(&name)))
		buffer_put_text(&name, " (program)");
	return pool_string(&graph->names, buffer_text(&name));
}

static bool find_vertices(struct call_graph *graph, struct view *view)
{
	struct string_map positions = { 0 };
	uint32_t index = 1;

	for (; index < graph->tree.nodes.count; index++) {
		const struct tree_node *node = &graph->tree.nodes.items[index];
		bool is_program = node->parent == NO_NODE;
		struct vertex first = { .name = is_program ? program_name(graph, view, node)
			                                   : call_tree_name(view, node),
			                .function = is_program ? 0 : node->function,
			                .is_program = is_program };
		size_t position = first.name ? string_map_get(&positions, first.name) : 0;

		if (!position &&
		    (!first.name || !ARRAY_PUSH(&graph->vertices, first) ||
		     !string_map_set(&positions, first.name, position = graph->vertices.count)))
			break;
		graph->vertex_of[index] = (uint32_t)position - 1;
		graph->vertices.items[position - 1].calls += node->statistics.calls;
		graph->vertices.items[position - 1].own += own_time(view, &graph->tree, index);
		graph->total += is_program ? node->statistics.total : 0;
	}
	string_map_free(&positions);
	return index >= graph->tree.nodes.count;
}

static bool enter(struct connector *connector, uint32_t index)
{
	struct call_graph *graph = connector->graph;
	const struct tree_node *node = &graph->tree.nodes.items[index];
	uint32_t callee = graph->vertex_of[index], caller = connector->shown_as[node->parent];
	struct vertex *vertex = &graph->vertices.items[callee];
	uint64_t total = connector->open_calls[callee]++ ? 0 : node->statistics.total;

	vertex->total += total;
	connector->shown_as[index] = vertex->is_hidden ? caller : callee;
	if (vertex->is_hidden || vertex->is_program)
		return true;

	uint64_t key = (uint64_t)caller << 32 | callee,
		 position = map_get(&connector->positions, key);
	if (!position &&
	    (!ARRAY_PUSH(&graph->edges, (struct edge){ caller, callee, .is_indirect = true }) ||
	     !map_set(&connector->positions, key, position = graph->edges.count)))
		return false;

	struct edge *edge = &graph->edges.items[position - 1];
	edge->calls += node->statistics.calls;
	edge->time += edge->open_calls++ ? 0 : node->statistics.total;
	edge->total += total;
	connector->edge_to[index] = (uint32_t)position;
	edge->is_indirect &= graph->vertex_of[node->parent] != caller;
	return true;
}

static void leave(struct connector *connector, uint32_t index)
{
	connector->open_calls[connector->graph->vertex_of[index]]--;
	if (connector->edge_to[index])
		connector->graph->edges.items[connector->edge_to[index] - 1].open_calls--;
}

/* Uses a loop and not recursion, since the tree is as deep as the program's stack was. */
static bool walk(struct connector *connector)
{
	const struct tree_node *nodes = connector->graph->tree.nodes.items;

	for (uint32_t index = nodes->first_child; index;) {
		if (!enter(connector, index))
			return false;

		uint32_t next = nodes[index].first_child;
		for (; !next && index; index = nodes[index].parent) {
			leave(connector, index);
			next = nodes[index].next_sibling;
		}
		index = next;
	}
	return true;
}

bool call_graph_connect(struct call_graph *graph)
{
	AUTO_FREE uint32_t *open_calls = calloc(graph->vertices.count + 1, sizeof(uint32_t));
	AUTO_FREE uint32_t *shown_as = calloc(graph->tree.nodes.count, sizeof(uint32_t));
	AUTO_FREE uint32_t *edge_to = calloc(graph->tree.nodes.count, sizeof(uint32_t));
	struct connector connector = {
		.graph = graph, .open_calls = open_calls, .shown_as = shown_as, .edge_to = edge_to
	};

	graph->edges.count = 0;
	FOR_EACH(vertex, &graph->vertices)
		vertex->total = 0;

	bool is_fine = open_calls && shown_as && edge_to && walk(&connector);
	map_free(&connector.positions);
	return is_fine;
}

int call_graph_build(struct view *view, struct call_graph *graph, struct error *error)
{
	*graph = (struct call_graph){ 0 };
	if (call_tree_read_in_order(view, &graph->tree, error) < 0)
		return -1;
	graph->vertex_of = calloc(graph->tree.nodes.count, sizeof(uint32_t));
	return graph->vertex_of && find_vertices(graph, view) && call_graph_connect(graph)
	               ? 0
	               : fail_memory(error);
}

void call_graph_free(struct call_graph *graph)
{
	call_tree_free(&graph->tree);
	free(graph->vertex_of);
	free(graph->vertices.items);
	free(graph->edges.items);
	pool_free(&graph->names);
}
