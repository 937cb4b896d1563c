/* From the return address of a hook to the function that called it. */
#pragma once

#include "index.h"

extern uint32_t site_index[INDEX_SLOTS];
extern struct site sites[MAX_SITES];

/* NULL unless it is known and current. */
static inline struct site *site_find(uintptr_t address)
{
	uint32_t probe = (uint32_t)address;
	uint32_t offset = index_find(site_index, sites, address, &probe);
	struct site *site = (struct site *)((char *)sites + offset);

	return offset && LOAD(site->mode) != SITE_STALE ? site : NULL;
}

/* Keeps a copy for next time, and returns it; or `site` itself if the table is full. */
struct site *site_remember(struct site *site);

/* Marks the sites in code that is going away as stale. */
void sites_forget(uintptr_t start, uintptr_t end);
