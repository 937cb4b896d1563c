/* Writing the counters of plan/flow_graph.h into the copies. Only copies.c uses this. */
#pragma once

#include "patch/rewriter.h"

/* A counter's way to the runtime, for a thread that does not have its counters yet. */
struct counter_refusal {
	struct counter_exit exit;
	const struct counter_code *code;
};

struct counter_writer {
	const struct rewriter *rewriter;
	size_t next; /* steps through the sorted counters */
	ARRAY(struct counter_refusal) refusals;
};

/* NULL if there is none. `at` must not be less than in the call before. */
const struct edge_counter *edge_counter_at(struct counter_writer *writer, uint32_t at,
                                           enum way way);

/* Does nothing if the counter is NULL. */
void write_edge_counter(struct counter_writer *writer, const struct edge_counter *counter);

/* Writes the refusals, which seldom run and so lie together at the end, and frees them. */
void finish_edge_counters(struct counter_writer *writer);
