#include "export/profile/drawing.h"

#include <math.h>

#include "text/weight_text.h"

enum {
	DEFAULT_MAX_FUNCTIONS = 30,
	EDGES_PER_FUNCTION = 2,
	MAX_LABEL_LENGTH = 48,
	/* Edges with less than this fraction (1/N) of all time may be dropped. */
	FAINTEST_EDGE = 200,
	WRAPPER_DISCOUNT = 64,
};

struct rank {
	uint64_t score;
	size_t position;
};

static int best_first(const void *left_rank, const void *right_rank)
{
	const struct rank *left = left_rank, *right = right_rank;

	return left->score != right->score ? COMPARE(right->score, left->score)
	                                   : COMPARE(left->position, right->position);
}

/*
 * A function that spends nearly all its time in one callee says little, and real programs have long
 * chains of such functions. So that part of its time counts for much less in the ranking.
 */
static bool hide_functions(struct call_graph *graph, uint64_t most, size_t *count)
{
	struct vertex *vertices = graph->vertices.items;
	AUTO_FREE uint64_t *handed_on = calloc(graph->vertices.count + 1, sizeof(*handed_on));
	AUTO_FREE struct rank *ranks = calloc(graph->vertices.count + 1, sizeof(*ranks));

	if (!handed_on || !ranks)
		return false;
	FOR_EACH(edge, &graph->edges)
		if (edge->callee != edge->caller)
			handed_on[edge->caller] = MAX(handed_on[edge->caller], edge->time);
	for (size_t i = 0; i < graph->vertices.count; i++) {
		uint64_t passed = MIN(handed_on[i], vertices[i].total);

		if (!vertices[i].is_program)
			ranks[(*count)++] = (struct rank){
				vertices[i].total - passed + passed / WRAPPER_DISCOUNT, i
			};
	}
	qsort(ranks, *count, sizeof(*ranks), best_first);
	for (size_t i = most; i < *count; i++)
		vertices[ranks[i].position].is_hidden = true;
	return true;
}

static int heaviest_first(const void *left_edge, const void *right_edge)
{
	const struct edge *left = left_edge, *right = right_edge;

	return left->time != right->time ? COMPARE(right->time, left->time)
	                                 : COMPARE(right->calls, left->calls);
}

/* Each function keeps the incoming edge with the most time, so that none is left unconnected. */
static bool drop_edges(struct call_graph *graph, uint64_t functions)
{
	AUTO_FREE uint64_t *best_totals = calloc(graph->vertices.count + 1, sizeof(uint64_t));
	uint64_t spare = functions * (EDGES_PER_FUNCTION - 1);
	size_t kept = 0;

	if (!best_totals)
		return false;
	ARRAY_SORT(&graph->edges, heaviest_first);
	FOR_EACH(edge, &graph->edges)
		best_totals[edge->callee] = MAX(best_totals[edge->callee], edge->total);
	FOR_EACH(edge, &graph->edges) {
		if (edge->total == best_totals[edge->callee])
			best_totals[edge->callee] = UINT64_MAX;
		else if (spare && edge->time >= graph->total / FAINTEST_EDGE)
			spare--;
		else
			continue;
		graph->edges.items[kept++] = *edge;
	}
	graph->edges.count = kept;
	return true;
}

static bool is_crowded(const struct call_graph *graph, size_t functions, uint64_t most)
{
	return functions > most || graph->edges.count / EDGES_PER_FUNCTION > most;
}

int drawing_build(struct view *view, const struct dump_settings *settings, struct call_graph *graph,
                  struct error *error)
{
	uint64_t most = settings->max_nodes ? settings->max_nodes : DEFAULT_MAX_FUNCTIONS;
	size_t functions = 0;

	if (call_graph_build(view, graph, error) < 0)
		return -1;

	size_t all_edges = graph->edges.count;
	if (!hide_functions(graph, most, &functions))
		return fail_memory(error);
	if (functions > most && call_graph_connect(view, graph, error) < 0)
		return -1;
	if (is_crowded(graph, functions, most) && !drop_edges(graph, most))
		return fail_memory(error);
	if (functions > most || graph->edges.count < all_edges)
		buffer_printf(
			settings->notes,
			"drew %zu of %zu functions, with the %zu edges that take the most time\n"
			"to see more, pick a part with -F FUNC, or raise --max-nodes (0 for all)\n",
			(size_t)MIN(functions, most), functions, graph->edges.count);
	return 0;
}

double share_of(const struct call_graph *graph, uint64_t time)
{
	return graph->total ? fmin((double)time / (double)graph->total, 1) : 0;
}

/* The square root spreads out the small shares, which most functions have. */
static uint32_t blend(const uint32_t stops[3], double share)
{
	double position = 2 * sqrt(share);
	size_t low = position >= 1;
	uint32_t color = 0;

	position -= (double)low;
	for (unsigned shift = 0; shift < 24; shift += 8)
		color |= (uint32_t)lround((stops[low] >> shift & 0xff) * (1 - position) +
		                          (stops[low + 1] >> shift & 0xff) * position)
		         << shift;
	return color;
}

uint32_t fill_color(double share)
{
	return blend((const uint32_t[]){ 0xfbfaf5, 0xffd98a, 0xf8805f }, share);
}

uint32_t line_color(double share)
{
	return blend((const uint32_t[]){ 0x999999, 0xc4892b, 0xb8321a }, share);
}

double line_width(double share)
{
	return 1 + 3 * sqrt(share);
}

static bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

void put_shortened(struct buffer *out, const char *name, size_t most)
{
	size_t length = strlen(name), head = (most - 3) / 3, tail = length - 2 * head;

	if (length <= most) {
		buffer_put(out, name, length);
		return;
	}
	while (head && continues_character(name[head]))
		head--;
	while (continues_character(name[tail]))
		tail++;
	buffer_printf(out, "%.*s...%s", (int)head, name, name + tail);
}

static void put_time(struct buffer *out, const struct call_graph *graph, uint64_t time)
{
	put_weight(out, graph->weight, time);
	buffer_printf(out, " (%.1f%%)", 100 * share_of(graph, time));
}

void put_vertex_label(struct buffer *out, const struct call_graph *graph,
                      const struct vertex *vertex)
{
	put_shortened(out, vertex->name, MAX_LABEL_LENGTH);
	buffer_put_byte(out, '\n');
	put_time(out, graph, vertex->total);
	if (!vertex->is_program && (graph->weight || vertex->is_uncounted))
		buffer_printf(out, "\nself %.1f%%", 100 * share_of(graph, vertex->own));
	else if (!vertex->is_program)
		buffer_printf(out, "\nself %.1f%%, %ju call%s", 100 * share_of(graph, vertex->own),
		              (uintmax_t)vertex->calls, vertex->calls == 1 ? "" : "s");
}
