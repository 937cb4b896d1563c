/* The blocks of `record --heap`. doc/format.md specifies them. */
#pragma once

#include "protocol/heap.h"

#define HEAP_FACT "heap"

/* The values of that fact. */
#define WHOLE_HEAP "yes"
#define HEAP_SINCE_ATTACH "since the attach"

enum {
	USUAL_HEAP_BLOCK_SIZE = 256 << 10,
	MAX_HEAP_BLOCK_SIZE = 1 << 20, /* packed or unpacked */
};
