/* The functions of --lines, whose blocks and edges are counted: see plan/flow_graph.h. */
#pragma once

#include "plan/draft.h"

/* A function of --lines, or a .cold part of one. */
struct counted_code {
	uint32_t function; /* the id of the whole function, unless this is refused */
	const char *name;
	bool is_fragment;
	const char *refusal; /* or NULL */
	struct flow_graph graph;
};

/* Chooses the module's functions, before its symbols are drafted. */
void choose_counted_lines(struct draft *draft);

/* Moves them. It comes after all that fixes code, and before any hook takes room. */
void draft_counted_lines(struct draft *draft);

/* Hands their graphs to the planner. */
void pass_on_counted_lines(struct draft *draft);
