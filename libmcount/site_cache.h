/*
 * What is remembered of the calls of -finstrument-functions' hooks. The tables need no lock: a
 * record is filled first and published last, and never moves. It holds until the resident's
 * revision changes.
 */
#pragma once

#include "protocol/hook_state.h"

/* A call of a hook, known by its return address; or a function, known by its address plus 1. */
struct known_place {
	uintptr_t address;
	struct plan_function *function;
	uintptr_t slot_distance; /* see cyg.c */
	uint32_t revision;
	bool is_inlined;
};

/* NULL unless it is known and current. */
struct known_place *place_find(uintptr_t address);

/* Keeps a copy for next time, and returns it; or `place` itself if there is no room. */
struct known_place *place_remember(struct known_place *place);

/* Lets the assembly handle such calls from now on, if there is room. */
void site_cache_add(const struct site_cache_entry *site_cache_entry);

/* Returns the number of an unused record among so many, or 0. */
uint32_t reserve_record(uint32_t *used, uint32_t capacity);
