/* Who calls whom: one vertex for each function, and one for each program. */
#pragma once

#include "read/view.h"

struct vertex {
	const char *name;  /* printable */
	uint32_t function; /* 0 for a program */
	bool is_program;
	bool is_hidden;
	bool is_uncounted; /* JIT code */
	uint64_t calls;
	uint64_t total; /* a recursive call counts only at its outermost level */
	uint64_t own;
};

struct edge {
	uint32_t caller, callee; /* positions in `vertices` */
	uint64_t calls;
	uint64_t time;    /* how long at least one such call was open */
	uint64_t total;   /* its share of the callee's total; less than `time` under recursion */
	bool is_indirect; /* it leads through hidden vertices */
};

struct call_graph {
	struct string_map positions; /* of the vertices by name, plus 1 */
	ARRAY(struct vertex) vertices;
	ARRAY(struct edge) edges;
	uint64_t total;              /* of all programs */
	const struct weight *weight; /* see trace_weight() */
	struct pool names;
};

/* What a drawing writes on an edge. */
static inline uint64_t edge_number(const struct call_graph *graph, const struct edge *edge)
{
	return graph->weight ? edge->time : edge->calls;
}

/* Free the graph even after a failure. */
int call_graph_build(struct view *view, struct call_graph *graph, struct error *error);
void call_graph_free(struct call_graph *graph);

/* Reads the edges again, after vertices were hidden. */
int call_graph_connect(struct view *view, struct call_graph *graph, struct error *error);
