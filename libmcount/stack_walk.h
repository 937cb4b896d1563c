/*
 * Unwinds the calling thread's stack. Two allocations in a row share most of their frames, so a
 * walk ends at the first frame that the walk before has met, if all that led outwards from there
 * is still in place.
 */
#pragma once

#include "protocol/heap.h"
#include "system.h"

/* A word of the stack that a step outwards has read. */
struct stack_word {
	const uintptr_t *place;
	uintptr_t value;
};

struct walked_frame {
	uintptr_t pc, sp, fp;
	uint32_t word_count; /* that lead from it to the outermost frame */
	bool needs_fp; /* it, or a frame further out, is found by the value that `fp` has here */
};

/* A frame of the walk under way, and where it has its caller's registers. A place may be NULL. */
struct fresh_frame {
	uintptr_t pc, sp, fp;
	uint64_t frame; /* a frame_word() */
	const uintptr_t *return_address, *frame_pointer, *base;
	bool needs_fp;
};

struct stack_walk {
	uint32_t reusable_count;                      /* set it to 0 to begin afresh */
	struct walked_frame frames[MAX_HEAP_FRAMES];  /* outermost first */
	struct stack_word words[3 * MAX_HEAP_FRAMES]; /* likewise */
	struct fresh_frame fresh[MAX_HEAP_FRAMES];    /* innermost first */
};

struct stack_change {
	uint32_t kept, added;
};

/*
 * From the return of the function that `regs` are of. `words` gets the frames that are added,
 * outermost first. A stack that is too deep loses its outer frames, and begins with a frame of 0.
 */
struct stack_change walk_stack(struct stack_walk *walk, struct registers *regs, uint64_t *words);
