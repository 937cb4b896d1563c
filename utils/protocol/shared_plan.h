/*
 * The workers of a server would each hold the same large plans and trampolines. So a recorder that
 * attaches to several processes appends each plan to the arena's file, where they map it. The first
 * to build its trampoline area leaves a copy there, for those that have all at the same addresses.
 */
#pragma once

#include <stdint.h>

enum {
	SHARED_ALIGNMENT = 64 << 10 /* the largest page */
};

/* Offsets in the arena's file. A struct shared_area is at `area`, and the copy an alignment later.
 */
struct shared_plan {
	uint64_t plan, area;
};

struct shared_area {
	uint32_t is_claimed, is_ready;
	uint64_t address, module_start;
	int64_t thread_offset;
};
