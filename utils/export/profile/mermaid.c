/* The call graph as a Mermaid flowchart. */
#include <ctype.h>

#include "export/profile/drawing.h"

/* Mermaid refuses larger charts, unless the page that shows them raises its limits. */
enum {
	MAX_EDGES = 500,
	MAX_TEXT = 50000
};

/*
 * A label is read as Markdown and then as HTML, so nearly all punctuation is written as a numeric
 * entity.
 */
static void put_label(struct buffer *out, const char *text)
{
	for (const uint8_t *next = (const uint8_t *)text; *next; next++) {
		bool joins_words =
			*next == '_' && next > (const uint8_t *)text && isalnum(next[-1]);

		if (*next == '\n')
			buffer_put_text(out, "<br>");
		else if (ispunct(*next) && !strchr("(),.", *next) &&
		         !(joins_words && isalnum(next[1])))
			buffer_printf(out, "#%d;", *next);
		else
			buffer_put_byte(out, *next);
	}
}

static void put_node(struct buffer *out, const struct call_graph *graph, size_t position)
{
	const struct vertex *vertex = &graph->vertices.items[position];
	double share = share_of(graph, vertex->total);
	AUTO_BUFFER struct buffer label = { 0 };

	put_vertex_label(&label, graph, vertex);
	buffer_printf(out, "  n%zu%s\"", position, vertex->is_program ? "[[" : "[");
	put_label(out, buffer_text(&label));
	buffer_printf(out, "\"%s\n  style n%zu fill:#%06x,stroke:#%06x,color:#000\n",
	              vertex->is_program ? "]]" : "]", position, fill_color(share),
	              line_color(share));
}

static void put_edge(struct buffer *out, const struct call_graph *graph, size_t position)
{
	const struct edge *edge = &graph->edges.items[position];
	double share = share_of(graph, edge->time);

	buffer_printf(out, "  n%u %s|%ju| n%u\n  linkStyle %zu stroke:#%06x,stroke-width:%.1fpx\n",
	              edge->caller, edge->is_indirect ? "-.->" : "-->",
	              (uintmax_t)edge_number(graph, edge), edge->callee, position,
	              line_color(share), line_width(share));
}

static void put_chart(struct buffer *out, const struct call_graph *graph)
{
	buffer_put_text(out, "flowchart TB\n");
	for (size_t i = 0; i < graph->vertices.count; i++)
		if (!graph->vertices.items[i].is_hidden)
			put_node(out, graph, i);
	for (size_t i = 0; i < graph->edges.count; i++)
		put_edge(out, graph, i);
}

int dump_mermaid(struct output *output, struct view *view, const struct dump_settings *settings,
                 struct error *error)
{
	struct call_graph graph;
	int status = drawing_build(view, settings, &graph, error);

	if (status == 0)
		put_chart(&output->text, &graph);
	if (graph.edges.count > MAX_EDGES || output->text.size > MAX_TEXT)
		buffer_put_text(settings->notes,
		                "this is more than Mermaid draws by default; lower "
		                "--max-nodes, or use --graphviz\n");
	call_graph_free(&graph);
	return status;
}
