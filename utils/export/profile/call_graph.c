#include "export/profile/call_graph.h"

#include "analysis/call_edges.h"
#include "analysis/call_tree.h"
#include "base/text.h"

/*
 * All runs of one program share a vertex. Its name gets a suffix if a function has the same name.
 */
static const char *program_name(struct call_graph *graph, struct view *view, uint32_t task)
{
	const char *file = program_of_task(view, task);
	AUTO_BUFFER struct buffer name = { 0 };

	put_printable(&name, file, strlen(file));
	while (!name.failed && string_map_get(&view_names(view)->ids, buffer_text(&name)))
		buffer_put_text(&name, " (program)");
	return pool_string(&graph->names, buffer_text(&name));
}

/* Adds the vertex if it is new. Returns its position plus 1, or 0 when memory runs out. */
static uint32_t find_vertex(struct call_graph *graph, struct view *view, uint32_t function,
                            uint32_t task)
{
	bool is_program = function == NO_CALLER;
	struct vertex first = {
		.name = is_program ? program_name(graph, view, task) : view_name(view, function),
		.function = is_program ? 0 : function,
		.is_program = is_program,
		.is_uncounted =
			!is_program && has_trait(view_function(view, function), TRAIT_SAMPLED)
	};
	size_t position = first.name ? string_map_get(&graph->positions, first.name) : 0;

	if (!position &&
	    (!first.name || !ARRAY_PUSH(&graph->vertices, first) ||
	     !string_map_set(&graph->positions, first.name, position = graph->vertices.count)))
		return 0;
	return (uint32_t)position;
}

/*
 * Under a filter, a function's own time includes that of the callees which are hidden, so that
 * totals add up.
 */
static bool add_vertices(struct call_graph *graph, struct view *view, const call_edge_list *edges)
{
	bool is_filtered = view_traits(view).is_filtered;

	FOR_EACH(edge, edges) {
		uint32_t from = find_vertex(graph, view, edge->caller, edge->task);
		uint32_t to = find_vertex(graph, view, edge->callee, edge->task);

		if (!from || !to)
			return false;

		struct vertex *caller = &graph->vertices.items[from - 1],
			      *callee = &graph->vertices.items[to - 1];
		callee->calls += edge->calls;
		callee->total += edge->total;
		callee->own += is_filtered ? edge->sum : edge->self;
		if (caller->is_program) {
			caller->total += edge->sum;
			graph->total += edge->sum;
		} else if (is_filtered) {
			caller->own -= edge->sum;
		}
	}
	/* A fiber's callees may count on another thread than their caller. */
	FOR_EACH(vertex, &graph->vertices)
		vertex->own = (int64_t)vertex->own < 0 ? 0 : vertex->own;
	return true;
}

/* The edges from several runs of one program become one. */
static bool add_edge(struct call_graph *graph, struct view *view, const struct call_edge *added,
                     struct map *positions)
{
	uint32_t from = find_vertex(graph, view, added->caller, added->task);
	uint32_t to = find_vertex(graph, view, added->callee, added->task);
	uint64_t key = (uint64_t)from << 32 | to, position = map_get(positions, key);

	if (!from || !to ||
	    (!position &&
	     (!ARRAY_PUSH(&graph->edges, (struct edge){ from - 1, to - 1, .is_indirect = true }) ||
	      !map_set(positions, key, position = graph->edges.count))))
		return false;

	struct edge *edge = &graph->edges.items[position - 1];
	edge->calls += added->calls;
	edge->time += added->time;
	edge->total += added->total;
	edge->is_indirect &= !added->is_direct;
	return true;
}

static int read_graph(struct view *view, const bool *is_hidden, struct call_graph *graph,
                      struct error *error)
{
	call_edge_list edges;
	struct map positions = { 0 };
	int status = call_edges_read(view, is_hidden, &edges, error);
	bool is_fine = status == 0 && (is_hidden || add_vertices(graph, view, &edges));

	graph->weight = trace_weight(view_trace(view));
	graph->edges.count = 0;
	FOR_EACH(edge, &edges)
		is_fine = is_fine && add_edge(graph, view, edge, &positions);
	map_free(&positions);
	free(edges.items);
	return is_fine || status < 0 ? status : fail_memory(error);
}

int call_graph_connect(struct view *view, struct call_graph *graph, struct error *error)
{
	size_t count = trace_functions(view_trace(view))->count;
	AUTO_FREE bool *is_hidden = calloc(count + 1, sizeof(*is_hidden));

	if (!is_hidden)
		return fail_memory(error);
	for (uint32_t function = 0; function < count; function++) {
		size_t position = string_map_get(&graph->positions, view_name(view, function));

		is_hidden[function] = position && graph->vertices.items[position - 1].is_hidden;
	}
	return read_graph(view, is_hidden, graph, error);
}

int call_graph_build(struct view *view, struct call_graph *graph, struct error *error)
{
	*graph = (struct call_graph){ 0 };
	return read_graph(view, NULL, graph, error);
}

void call_graph_free(struct call_graph *graph)
{
	string_map_free(&graph->positions);
	free(graph->vertices.items);
	free(graph->edges.items);
	pool_free(&graph->names);
}
