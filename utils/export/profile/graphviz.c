/* The call graph in Graphviz's language. As in uftrace, a node's id is its function's name. */
#include "analysis/trace_facts.h"
#include "base/text.h"
#include "export/profile/drawing.h"

enum {
	MAX_NAME_LENGTH = 1000 /* dot refuses strings of 16 KB */
};

/* In a label, dot also reads HTML's entities. */
static void put_string(struct buffer *out, const char *text, bool is_label)
{
	buffer_put_byte(out, '"');
	for (; *text; text++) {
		if (*text == '"' || *text == '\\' || *text == '\n')
			buffer_put_byte(out, '\\');
		buffer_put_byte(out, *text == '\n' ? 'n' : (uint8_t)*text);
		buffer_put_text(out, *text == '&' && is_label ? "amp;" : "");
	}
	buffer_put_byte(out, '"');
}

static void put_id(struct buffer *out, const struct call_graph *graph, size_t position)
{
	const char *name = graph->vertices.items[position].name;
	AUTO_BUFFER struct buffer id = { 0 };

	put_shortened(&id, name, MAX_NAME_LENGTH);
	if (strlen(name) > MAX_NAME_LENGTH)
		buffer_printf(&id, " #%zu", position);
	put_string(out, buffer_text(&id), false);
}

static void put_node(struct buffer *out, const struct call_graph *graph, size_t position)
{
	const struct vertex *vertex = &graph->vertices.items[position];
	double share = share_of(graph, vertex->total);
	AUTO_BUFFER struct buffer label = { 0 };

	buffer_put_text(out, "    ");
	put_id(out, graph, position);
	buffer_put_text(out, " [label = ");
	put_vertex_label(&label, graph, vertex);
	put_string(out, buffer_text(&label), true);
	buffer_printf(out, ", fillcolor = \"#%06x\", color = \"#%06x\"%s]\n", fill_color(share),
	              line_color(share), vertex->is_program ? ", peripheries = 2" : "");
}

static void put_edge(struct buffer *out, const struct call_graph *graph, const struct edge *edge)
{
	double share = share_of(graph, edge->time);

	buffer_put_text(out, "    ");
	put_id(out, graph, edge->caller);
	buffer_put_text(out, " -> ");
	put_id(out, graph, edge->callee);
	buffer_printf(out,
	              " [xlabel = \"%ju\"] [color = \"#%06x\", penwidth = %.1f, weight = %d%s]\n",
	              (uintmax_t)edge_number(graph, edge), line_color(share), line_width(share),
	              1 + (int)(100 * share), edge->is_indirect ? ", style = dashed" : "");
}

static void put_graph(struct output *output, const struct view *view,
                      const struct call_graph *graph)
{
	const char *program = traced_program(view_trace(view));
	struct buffer *out = &output->text;
	AUTO_BUFFER struct buffer title = { 0 };

	put_printable(&title, program, strlen(program));
	buffer_put_text(out, "digraph ");
	put_string(out, buffer_text(&title), false);
	buffer_put_text(out,
	                " {\n"
	                "    graph [nodesep = 0.2, ranksep = 0.45]\n"
	                "    node [shape = box, style = \"filled,rounded\", fontname = Helvetica, "
	                "fontsize = 11]\n"
	                "    edge [fontname = Helvetica, fontsize = 9, arrowsize = 0.7]\n");
	for (size_t i = 0; i < graph->vertices.count && output_continues(output); i++)
		if (!graph->vertices.items[i].is_hidden)
			put_node(out, graph, i);
	for (size_t i = 0; i < graph->edges.count && output_continues(output); i++)
		put_edge(out, graph, &graph->edges.items[i]);
	buffer_put_text(out, "}\n");
}

int dump_graphviz(struct output *output, struct view *view, const struct dump_settings *settings,
                  struct error *error)
{
	struct call_graph graph;
	int status = drawing_build(view, settings, &graph, error);

	if (status == 0)
		put_graph(output, view, &graph);
	call_graph_free(&graph);
	return status;
}
