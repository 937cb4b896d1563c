/* From the return address of a hook to the function that called it. */
#pragma once

#include "index.h"
#include "protocol/resident.h"

enum {
	MAX_SITES = 1 << 18
};

/* A place that calls a hook, known by the return address of that call. */
struct site {
	uintptr_t address;
	struct plan_function *function;
	union {
		const uintptr_t *target; /* the GOT slot of a library call, or a role's helper */
		uintptr_t slot_distance; /* -finstrument-functions: see cyg.c */
	};
	bool is_inlined;
	bool is_stale; /* its module was unloaded */
};

extern uint32_t site_index[INDEX_SLOTS];
extern struct site sites[MAX_SITES];

/* NULL unless it is known and current. */
static inline struct site *site_find(uintptr_t address)
{
	uint32_t probe = (uint32_t)address;
	uint32_t offset = index_find(site_index, sites, address, &probe);
	struct site *site = (struct site *)((char *)sites + offset);

	return offset && !LOAD(site->is_stale) ? site : NULL;
}

/* Keeps a copy for next time, and returns it; or `site` itself if the table is full. */
struct site *site_remember(struct site *site);

/* Lets the assembly handle such calls from now on, if there is room. One that drops them has no
 * tag. */
void shortcut_add(const struct shortcut *shortcut);

/* Marks the sites and shortcuts in code that is going away as stale. */
void sites_forget(uintptr_t start, uintptr_t end);

/* The recorder marks all shortcuts as stale when it has changed a plan. */
void sites_describe(struct resident_header *header);
