/*
 * Callgrind's format, for KCachegrind and callgrind_annotate. Those tools take a function's total
 * to be the sum of the calls to it, so a recursive call is written with its count but no cost.
 *
 * A function's self time is spread over its lines as the samples say. What they do not account for,
 * such as waits and code without hooks, goes to line 0, which stands for an unknown line.
 */
#include <inttypes.h>

#include "analysis/line_profile.h"
#include "analysis/trace_facts.h"
#include "base/text.h"
#include "export/profile/call_graph.h"
#include "export/profile/paths.h"
#include "text/timing.h"

#define UNKNOWN "???"

enum name_kind {
	OBJECT,
	SOURCE,
	FUNCTION,
	NAME_KINDS
};

/* Inlined code counts for the line that calls it. */
struct line_cost {
	uint32_t vertex, line;
	uint64_t time, runs;
};

struct callgrind {
	struct buffer *out;
	struct view *view;
	struct string_map ids[NAME_KINDS];
	struct call_graph graph;
	struct line_profile profile;
	struct definition *definitions; /* by vertex */
	ARRAY(struct line_cost) costs;  /* sorted */
};

/* A name is spelled out once, and from then on given by its id. */
static void put_name(struct callgrind *callgrind, const char *key, enum name_kind kind,
                     const char *name)
{
	struct string_map *ids = &callgrind->ids[kind];

	name = name && *name ? name : UNKNOWN;

	uint64_t id = string_map_get(ids, name);
	buffer_printf(callgrind->out, "%s=(%" PRIu64 ")", key, id ? id : ids->table.count + 1);
	if (!id) {
		callgrind->out->failed |= !string_map_set(ids, name, ids->table.count + 1);
		buffer_put_byte(callgrind->out, ' ');
		put_printable(callgrind->out, name, strlen(name));
	}
	buffer_put_byte(callgrind->out, '\n');
}

static bool add_cost(struct callgrind *callgrind, const char *name, const struct source_file *file,
                     struct line_cost cost)
{
	uint64_t position = string_map_get(&callgrind->graph.positions, name);

	cost.vertex = (uint32_t)position - 1;
	return !position || !file || file != callgrind->definitions[cost.vertex].file ||
	       ARRAY_PUSH(&callgrind->costs, cost);
}

static int by_vertex_and_line(const void *left_cost, const void *right_cost)
{
	const struct line_cost *left = left_cost, *right = right_cost;

	return left->vertex != right->vertex ? COMPARE(left->vertex, right->vertex)
	                                     : COMPARE(left->line, right->line);
}

static bool find_lines(struct callgrind *callgrind)
{
	const struct call_graph *graph = &callgrind->graph;
	bool is_fine = (callgrind->definitions =
	                        calloc(graph->vertices.count + 1, sizeof(*callgrind->definitions)));

	for (size_t i = 0; is_fine && i < graph->vertices.count; i++)
		is_fine =
			locate_definition(callgrind->profile.map, graph->vertices.items[i].function,
		                          &callgrind->definitions[i]);
	FOR_EACH(spot, &callgrind->profile.spots) {
		const struct position *at = outermost(spot->position);

		is_fine =
			is_fine && add_cost(callgrind, at->function->name, at->file,
		                            (struct line_cost){ 0, at->line, spot->spent.time, 0 });
	}
	FOR_EACH(count, &callgrind->profile.counts.lines)
		is_fine = is_fine &&
		          add_cost(callgrind, view_name(callgrind->view, count->host), count->file,
		                   (struct line_cost){ 0, count->line, 0, count->count });
	ARRAY_SORT(&callgrind->costs, by_vertex_and_line);
	return is_fine;
}

/* The file of a callee is left out if it is the caller's, as callgrind_annotate expects. */
static void put_place(struct callgrind *callgrind, size_t index, const struct definition *caller)
{
	const struct vertex *vertex = &callgrind->graph.vertices.items[index];
	const char *path = callgrind->definitions[index].path;

	put_name(callgrind, caller ? "cob" : "ob", OBJECT,
	         vertex->is_program
	                 ? vertex->name
	                 : defining_module(view_trace(callgrind->view), vertex->function));
	if (!caller || !equals(path, caller->path))
		put_name(callgrind, caller ? "cfi" : "fl", SOURCE, path);
	put_name(callgrind, caller ? "cfn" : "fn", FUNCTION, vertex->name);
}

/* Without samples, all the time is at the function's first line. */
static void put_own_costs(struct callgrind *callgrind, size_t vertex)
{
	const struct line_cost *costs = callgrind->costs.items;
	size_t next = PARTITION_POINT(cost, &callgrind->costs, cost->vertex < vertex);
	size_t end = PARTITION_POINT(cost, &callgrind->costs, cost->vertex <= vertex);
	uint64_t own = callgrind->graph.vertices.items[vertex].own, left = own, sampled = 0;

	for (size_t i = next; i < end; i++)
		sampled += costs[i].time;
	while (next < end) {
		struct line_cost sum = { .line = costs[next].line };

		for (; next < end && costs[next].line == sum.line; next++) {
			sum.time += costs[next].time;
			sum.runs += costs[next].runs;
		}
		if (sampled > own)
			sum.time = (uint64_t)((unsigned __int128)sum.time * own / sampled);
		left -= sum.time;
		buffer_printf(callgrind->out, "%u %" PRIu64 "%s%.0" PRIu64 "\n", sum.line, sum.time,
		              sum.runs ? " " : "", sum.runs);
	}
	buffer_printf(callgrind->out, "%u %" PRIu64 "\n",
	              sampled ? 0 : callgrind->definitions[vertex].line, left);
}

static int by_caller(const void *left_edge, const void *right_edge)
{
	const struct edge *left = left_edge, *right = right_edge;

	return left->caller != right->caller ? COMPARE(left->caller, right->caller)
	                                     : COMPARE(left->callee, right->callee);
}

static void put_functions(struct callgrind *callgrind, struct output *output)
{
	const struct call_graph *graph = &callgrind->graph;
	const struct definition *definitions = callgrind->definitions;
	size_t next = 0;

	for (size_t i = 0; i < graph->vertices.count && output_continues(output); i++) {
		buffer_put_byte(callgrind->out, '\n');
		put_place(callgrind, i, NULL);
		put_own_costs(callgrind, i);
		for (; next < graph->edges.count && graph->edges.items[next].caller == i; next++) {
			const struct edge *edge = &graph->edges.items[next];

			put_place(callgrind, edge->callee, &definitions[i]);
			/*
			 * The calls that a forked child inherits have a count of 0, which callgrind
			 * would read as no call.
			 */
			buffer_printf(callgrind->out, "calls=%" PRIu64 " %u\n%u %" PRIu64 "\n",
			              MAX(edge->calls, 1), definitions[edge->callee].line,
			              definitions[i].line, edge->total);
		}
	}
}

static void put_header(struct buffer *out, const struct trace *trace)
{
	const char *program = trace_info(trace, "exe image");
	const struct weight *weight = trace_weight(trace);
	const char *event = weight ? weight->name : "ns";
	AUTO_BUFFER struct buffer note = { 0 };

	buffer_put_text(out, "# callgrind format\nversion: 1\ncreator: tracery\ncmd: ");
	put_printable(out, program, strlen(program));
	if (put_estimates_note(&note, trace))
		buffer_printf(out, "\ndesc: Note: %s", buffer_text(&note));
	buffer_printf(out, "\npositions: line\nevent: %s : %s\n", event,
	              weight ? weight->title : "Time in nanoseconds");
	buffer_printf(out,
	              trace_has_block_counts(trace)
	                      ? "event: runs : Runs of the line\nevents: %s runs\n"
	                      : "events: %s\n",
	              event);
}

static void put_summary(const struct callgrind *callgrind)
{
	uint64_t runs = 0;

	FOR_EACH(cost, &callgrind->costs)
		runs += cost->runs;
	buffer_printf(callgrind->out, "summary: %" PRIu64 "%s%.0" PRIu64 "\n",
	              callgrind->graph.total, runs ? " " : "", runs);
}

int dump_callgrind(struct output *output, struct view *view, const struct dump_settings *settings,
                   struct error *error)
{
	struct callgrind callgrind = { .out = &output->text, .view = view };
	int status = call_graph_build(view, &callgrind.graph, error);

	if (status == 0)
		status = line_profile_read(&callgrind.profile, view, NULL, error);
	if (status == 0 && !find_lines(&callgrind))
		status = fail_memory(error);
	if (status == 0) {
		ARRAY_SORT(&callgrind.graph.edges, by_caller);
		put_header(&output->text, view_trace(view));
		put_summary(&callgrind);
		put_functions(&callgrind, output);
	}
	if (callgrind.ids[SOURCE].table.count == 1 &&
	    string_map_get(&callgrind.ids[SOURCE], UNKNOWN)) {
		buffer_put_text(settings->notes, "for files and lines, build with -g\n");
	}
	for (size_t kind = 0; kind < NAME_KINDS; kind++)
		string_map_free(&callgrind.ids[kind]);
	free(callgrind.costs.items);
	free(callgrind.definitions);
	line_profile_free(&callgrind.profile);
	call_graph_free(&callgrind.graph);
	return status;
}
