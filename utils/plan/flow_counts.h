/* From the counters of a function to the counts of its blocks and edges. */
#pragma once

#include "plan/flow_graph.h"

#define UNKNOWN_COUNT UINT64_MAX

struct block_tally {
	uint64_t count;
	uint64_t next, taken; /* its edges */
	uint64_t by_door;     /* the part of `count` that no known edge has brought */
};

struct flow_counts {
	ARRAY(struct block_tally) blocks;
	ARRAY(uint64_t) cases; /* UNKNOWN_COUNT where the counters do not tell them apart */
};

/* `counters` are those of this graph. `counts` may be used again. False when memory runs out. */
bool flow_counts_find(struct flow_counts *counts, const struct flow_graph *graph,
                      const uint64_t *counters);
void flow_counts_free(struct flow_counts *counts);
