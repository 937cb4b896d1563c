/*
 * The basic blocks of a function that runs whole in the trampoline area, and where its counters go.
 *
 * Counters lie on edges: on both ways of each branch, and behind each door. A block's count is the
 * sum of the ways into it. The only way into a block that ends in a branch needs no counter, since
 * it is the sum of that branch's ways. Nothing is found by subtraction, as with a spanning tree, so
 * a thread that is stopped or thrown out halfway adds nothing to a way that it has not taken.
 */
#pragma once

#include "patch/rewriter.h"

#define NO_FLOW_BLOCK UINT32_MAX

/* A call ends its block, and so does an instruction that stays in the module. */
struct flow_block {
	uint32_t start, end, last;
	uint32_t instruction_count;
	uint32_t target;                /* of its jump or branch */
	uint32_t taken;                 /* the block there, if the copy leads straight to it */
	uint32_t heir;                  /* the block that it always runs on to, past no counter */
	uint32_t counters[WAY_LANDING]; /* positions among the function's, plus 1 */
	struct register_flow registers;
	uint32_t live;   /* the registers that matter at its start */
	uint8_t flow;    /* of its last instruction */
	uint8_t ways_in; /* 2 for more than one */
	bool has_door, has_landing;
	bool sums_ways_out; /* for its only way in */
	uint8_t door_users; /* 1, or 2 for more: its tables, a call before it, outside jumps */
	bool starts_moved, ends_moved;
	bool is_padding;    /* a no-op with no room for a door */
	bool holds_monitor; /* it ends between an exclusive load and its store */
};

/* A target of the jump table of a block. */
struct flow_case {
	uint32_t block, target;
};

struct flow_graph {
	ARRAY(struct flow_block) blocks; /* by address */
	ARRAY(struct flow_case) cases;   /* sorted */
	uint32_t first_counter, counter_count;
};

/* A label, and the instruction that takes the address of its table. */
struct table_entry {
	uint32_t reader, target;
};

typedef ARRAY(struct table_entry) table_entry_list;

/*
 * Moves the function, and gives the rewriter its counters, which take the next numbers of
 * `counter_count`. Returns NULL, or else why it has left the function alone. Free the graph even
 * then.
 */
const char *flow_graph_make(struct flow_graph *graph, struct rewriter *rewriter,
                            struct extent *function, _Atomic uint32_t *counter_count);
void flow_graph_free(struct flow_graph *graph);

/* Finds the cases of its switches. The entries are sorted. False when memory runs out. */
bool flow_graph_add_cases(struct flow_graph *graph, const table_entry_list *entries);

/* The position of the block that starts there, or NO_FLOW_BLOCK. */
uint32_t flow_block_at(const struct flow_graph *graph, uint32_t address);

/* The block that starts where this one ends, or NULL. */
static inline const struct flow_block *flow_block_after(const struct flow_graph *graph,
                                                        const struct flow_block *block)
{
	return block != &ARRAY_LAST(&graph->blocks) && block[1].start == block->end ? block + 1
	                                                                            : NULL;
}

/* Nothing can count the ways into such a block, so the door after it does. */
static inline bool is_counted_by_next(const struct flow_block *block)
{
	return block->has_door && !block->starts_moved && !block->is_padding &&
	       block->flow != FLOW_TRAP;
}
