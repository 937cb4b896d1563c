/* Writing the counters of plan/flow_graph.h into the copies. Only copies.c uses this. */
#pragma once

#include "patch/rewriter.h"

/* A counter's way to the runtime, for a thread that does not have its counters yet. */
struct counter_refusal {
	struct counter_exit exit;
	const struct counter_code *code;
};

typedef ARRAY(struct counter_refusal) refusal_list;

/* NULL if there is none. */
const struct edge_counter *edge_counter_at(const struct rewriter *rewriter, uint32_t at,
                                           enum way way);

/* Does nothing if the counter is NULL. */
void write_edge_counter(struct edit *edit, const struct edge_counter *counter,
                        refusal_list *refusals);

/* They seldom run, so they lie together at the end. */
void write_refusals(struct edit *edit, const refusal_list *refusals);
