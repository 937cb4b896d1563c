/*
 * How often each basic block ran, and each edge between blocks was passed, in the functions of
 * record --lines. The counts are those of all threads and the whole recording: no filter applies.
 */
#pragma once

#include "format/flow.h"
#include "read/trace.h"

#define NO_BLOCK UINT32_MAX

/*
 * A call ends its block. Control may also come to a block along no edge: by a call of the function,
 * an exception, longjmp or a computed goto. Its count is then more than the sum of its edges in.
 */
struct counted_block {
	uint32_t function;
	uint32_t offset, size; /* from the module's lowest address, as a function's offset is */
	uint32_t last;         /* the offset of its last instruction */
	uint32_t instruction_count;
	enum block_end end;
	uint64_t count;
	size_t first_edge, edge_count; /* those that leave it. A branch always has both */
};

struct counted_edge {
	uint32_t function;
	uint32_t source, target; /* the offsets of the blocks */
	enum edge_kind kind;
	uint32_t from, to; /* among the function's blocks. `to` is NO_BLOCK if it leads elsewhere */
	uint64_t count;
};

/* It has all blocks, whether or not they ran, with those of its .cold parts. */
struct counted_function {
	uint32_t function;                  /* the id in the trace */
	const struct counted_block *blocks; /* by offset */
	const struct counted_edge *edges;   /* by source, kind and target */
	size_t block_count, edge_count;
};

struct block_counts {
	ARRAY(struct counted_function) functions; /* by id */
	unhooked_list left_alone; /* selected and not counted, by id. It may be a .cold part */
	bool are_whole;           /* or else the recording was cut short, and they are too low */

	/* What the functions point into. */
	ARRAY(struct counted_block) blocks;
	ARRAY(struct counted_edge) edges;
};

bool trace_has_block_counts(const struct trace *trace);

/*
 * A malformed block of the trace becomes a warning of it. False when memory runs out; free the
 * counts even then. The reasons last as long as the trace.
 */
bool read_block_counts(struct trace *trace, struct block_counts *counts);
void block_counts_free(struct block_counts *counts);

/* NULL if the function was not counted. */
const struct counted_function *counted_function_of(const struct block_counts *counts, uint32_t id);

/* The block that holds the byte at this offset in the module, or NULL. */
const struct counted_block *counted_block_at(const struct counted_function *function,
                                             uint32_t offset);
