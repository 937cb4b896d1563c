/*
 * What `record --heap` takes from a program. Each function of an allocator has a role, and so a
 * hook at its entry. Those that allocate also have one at each return, which unwinds the stack.
 */
#pragma once

#include <stdint.h>

/* Each is a note at NOTE_HEAP plus this, with a block's address for `sp`. Traces store them too. */
enum heap_op {
	HEAP_RELEASED, /* sent before the allocator can give the address to another thread */
	HEAP_ALLOCATED,
	HEAP_KEPT,   /* a realloc() has failed, so the thread's last release has not happened */
	HEAP_MOVED,  /* the program knows the thread's last allocation by this address inside it */
	HEAP_MISSED, /* events are missing here */
	HEAP_OPS,
};

/*
 * The values of HEAP_ALLOCATED are the size, and then the frames that its stack has beyond those
 * that it shares with the one before, outermost first. `result_parts` says how many it shares.
 */
enum {
	MAX_HEAP_FRAMES = 512,
	NO_HEAP_STACK = 0xffff, /* for that number: the stack is unknown, and the last one stays */
};

/* A function's id, and the offset of a return address in it. 0 is code of which nothing is known.
 */
static inline uint64_t frame_word(uint32_t function, uint32_t offset)
{
	return (uint64_t)offset << 32 | function;
}

enum allocator_result {
	GIVES_NOTHING,
	GIVES_ADDRESS,
	GIVES_THROUGH_FIRST, /* as posix_memalign() */
	GIVES_STRING,
};

/* What a function with ROLE_ALLOCATOR has for a helper. Arguments count from 1; 0 means none. */
union allocator_signature {
	struct {
		uint8_t result; /* an enum allocator_result */
		uint8_t size, count, released;
	};
	uint32_t word;
};

enum frame_base {
	FRAME_IS_OUTERMOST,
	FRAME_BY_STACK_POINTER,
	FRAME_BY_FRAME_POINTER,
	FRAME_REALIGNED, /* the base is saved at that offset from the frame pointer */
};

/* The answer to REQUEST_FRAME: how to get from a return address to the next. */
struct frame_rule {
	uint64_t frame; /* a frame_word() */
	int32_t base_offset;
	int32_t return_offset;        /* from the base, which is the caller's stack pointer */
	int32_t frame_pointer_offset; /* likewise, or 0 if the register is not saved */
	uint32_t base;                /* an enum frame_base */
};

/* For code without unwind tables, such as a JIT compiler's. */
#define RULE_OF_FRAME_RECORD ((struct frame_rule){ 0, 16, -8, -16, FRAME_BY_FRAME_POINTER })
