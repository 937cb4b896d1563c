/*
 * The lock-free tables behind shortcuts[], sites[] and stubs[]. A record is filled first and
 * published last, and its address never changes. Two threads may publish the same address; either
 * record will do.
 */
#pragma once

#include "protocol/event.h"
#include "protocol/hook_state.h"
#include "system.h"

/* Starts at *probe, and leaves it past the match. Returns the index entry, or 0. */
static inline uint32_t index_find(const uint32_t *index, const void *records, uintptr_t address,
                                  uint32_t *probe)
{
	for (;;) {
		uint32_t entry = LOAD(index[(*probe & INDEX_MASK) / 4]);

		*probe += 4;
		if (!entry || *(const uintptr_t *)((const char *)records +
		                                   (entry & ~TAG_CALLER_MASK)) == address)
			return entry;
	}
}

/* Returns the number of an unused record, or 0. */
static inline uint32_t index_reserve(uint32_t *used, uint32_t capacity)
{
	uint32_t number = LOAD(*used) < capacity ? INCREMENT(*used) : capacity;

	return number < capacity ? number : 0;
}

static inline void index_publish(uint32_t *index, uintptr_t address, uint32_t entry)
{
	while (!SWAP_IF(index[(address & INDEX_MASK) / 4], 0, entry))
		address += 4;
}
