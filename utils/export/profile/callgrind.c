/*
 * Callgrind's format, for KCachegrind and callgrind_annotate. Those tools take a function's total
 * to be the sum of the calls to it, so a recursive call is written with its count but no cost.
 */
#include <inttypes.h>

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

struct callgrind {
	struct buffer *out;
	struct view *view;
	struct string_map ids[NAME_KINDS];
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

/*
 * Returns the function's line. The file of a callee is left out if it is the caller's, as
 * callgrind_annotate expects.
 */
static uint32_t put_place(struct callgrind *callgrind, const struct vertex *vertex,
                          const struct vertex *caller)
{
	const struct trace *trace = view_trace(callgrind->view);
	const struct trace_function *functions = trace_functions(trace)->items;
	const char *source = source_path(&functions[vertex->function]);

	put_name(callgrind, caller ? "cob" : "ob", OBJECT,
	         vertex->is_program ? vertex->name : defining_module(trace, vertex->function));
	if (!caller || !equals(source, source_path(&functions[caller->function])))
		put_name(callgrind, caller ? "cfi" : "fl", SOURCE, source);
	put_name(callgrind, caller ? "cfn" : "fn", FUNCTION, vertex->name);
	return functions[vertex->function].line;
}

static int by_caller(const void *left_edge, const void *right_edge)
{
	const struct edge *left = left_edge, *right = right_edge;

	return left->caller != right->caller ? COMPARE(left->caller, right->caller)
	                                     : COMPARE(left->callee, right->callee);
}

static void put_functions(struct callgrind *callgrind, struct output *output,
                          const struct call_graph *graph)
{
	const struct vertex *vertices = graph->vertices.items;
	size_t next = 0;

	for (size_t i = 0; i < graph->vertices.count && output_continues(output); i++) {
		buffer_put_byte(callgrind->out, '\n');

		uint32_t line = put_place(callgrind, &vertices[i], NULL);
		buffer_printf(callgrind->out, "%u %" PRIu64 "\n", line, vertices[i].own);
		for (; next < graph->edges.count && graph->edges.items[next].caller == i; next++) {
			const struct edge *edge = &graph->edges.items[next];
			uint32_t callee_line =
				put_place(callgrind, &vertices[edge->callee], &vertices[i]);

			/*
			 * The calls that a forked child inherits have a count of 0, which callgrind
			 * would read as no call.
			 */
			buffer_printf(callgrind->out, "calls=%" PRIu64 " %u\n%u %" PRIu64 "\n",
			              MAX(edge->calls, 1), callee_line, line, edge->total);
		}
	}
}

static void put_header(struct buffer *out, const struct trace *trace, uint64_t total)
{
	const char *program = trace_info(trace, "exe image");
	const struct weight *weight = trace_weight(trace);
	const char *event = weight ? weight->name : "ns";
	AUTO_BUFFER struct buffer note = { 0 };

	buffer_put_text(out, "# callgrind format\nversion: 1\ncreator: tracery\ncmd: ");
	put_printable(out, program, strlen(program));
	if (put_estimates_note(&note, trace))
		buffer_printf(out, "\ndesc: Note: %s", buffer_text(&note));
	buffer_printf(out,
	              "\npositions: line\nevent: %s : %s\nevents: %s\n"
	              "summary: %" PRIu64 "\n",
	              event, weight ? weight->title : "Time in nanoseconds", event, total);
}

int dump_callgrind(struct output *output, struct view *view, const struct dump_settings *settings,
                   struct error *error)
{
	struct callgrind callgrind = { .out = &output->text, .view = view };
	struct call_graph graph;
	int status = call_graph_build(view, &graph, error);

	if (status == 0) {
		ARRAY_SORT(&graph.edges, by_caller);
		put_header(&output->text, view_trace(view), graph.total);
		put_functions(&callgrind, output, &graph);
	}
	if (callgrind.ids[SOURCE].table.count == 1 &&
	    string_map_get(&callgrind.ids[SOURCE], UNKNOWN)) {
		buffer_put_text(settings->notes,
		                "for files and lines, build with -g and record with --srcline\n");
	}
	for (size_t kind = 0; kind < NAME_KINDS; kind++)
		string_map_free(&callgrind.ids[kind]);
	call_graph_free(&graph);
	return status;
}
