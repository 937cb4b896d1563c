/* The blocks of `record --heap`. doc/format.md specifies them. */
#pragma once

#include "protocol/heap.h"

#define HEAP_FACT "heap"

/* The values of that fact. */
#define WHOLE_HEAP "yes"
#define HEAP_SINCE_ATTACH "since the attach"

enum {
	USUAL_HEAP_BLOCK_SIZE = 128 << 10, /* of its events, without their times */
	MAX_HEAP_BLOCK_SIZE = 1 << 20,     /* packed or unpacked */
};

struct heap_block_head {
	uint64_t first_ticks, last_ticks;
	uint64_t gaps_size; /* those come last */
};
