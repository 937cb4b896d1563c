/* The unwind rule of each return address, which the recorder is asked for once. */
#pragma once

#include "protocol/heap.h"
#include "system.h"

struct cached_rule {
	uintptr_t address; /* 0 if the entry is unused */
	struct frame_rule rule;
};

/* Threads read it without a lock, so a table that has been outgrown stays mapped. */
extern struct frame_cache {
	uint32_t mask, count;
	_Alignas(sizeof(struct cached_rule)) struct cached_rule entries[];
} * frame_cache;

/* Grows whenever rules are forgotten. */
extern uint32_t frame_cache_revision;

static inline uint32_t frame_cache_home(uintptr_t address)
{
	return (uint32_t)(address * 0x9e3779b97f4a7c15 >> 40);
}

/* NULL if it is not in the cache. */
static inline const struct frame_rule *cached_rule_at(uintptr_t address)
{
	const struct frame_cache *cache = LOAD(frame_cache);

	for (uint32_t at = frame_cache_home(address); cache; at++) {
		const struct cached_rule *entry = &cache->entries[at & cache->mask];
		uintptr_t key = LOAD(entry->address);

		if (key == address)
			return &entry->rule;
		if (!key)
			break;
	}
	return NULL;
}

/* Asks the recorder, and keeps the answer. */
struct frame_rule learn_rule_at(uintptr_t address);

/* For a module that is unloaded, or whose recording has ended. */
void frame_cache_forget(uintptr_t start, uintptr_t end);
