/* The blocks of one heap that are allocated just now, by address. All zero is an empty table. */
#pragma once

#include "base/common.h"

struct live_block {
	uint64_t address; /* 0 in an unused slot */
	uint64_t size;
	uint32_t tally;
};

struct live_blocks {
	struct live_block *slots;
	size_t count, capacity;
};

/* The address must be new, and not 0. False when memory runs out. */
bool live_blocks_add(struct live_blocks *blocks, struct live_block block);

/* False if there is none at that address. */
bool live_blocks_remove(struct live_blocks *blocks, uint64_t address, struct live_block *removed);
