/* The terms of a function's control flow, in the form that both the writer and the reader use. */
#pragma once

/* What the last instruction of a basic block is. */
enum block_end {
	BLOCK_RUNS_ON,
	BLOCK_CALLS,
	BLOCK_JUMPS,
	BLOCK_BRANCHES,
	BLOCK_SWITCHES, /* an indirect jump */
	BLOCK_RETURNS,
	BLOCK_TRAPS,
	BLOCK_END_COUNT,
};

enum edge_kind {
	EDGE_NEXT,  /* to the following instruction: a branch is not taken, or a call returns */
	EDGE_TAKEN, /* a jump or a branch */
	EDGE_CASE,  /* through a jump table */
	EDGE_KIND_COUNT,
};
