/*
 * A run of entries and exits for which the clock was not read. The time between the readings on
 * either side is spread over them: some goes to the hooks, as a pause, and the rest to the calls.
 * Before each op, the innermost call gets a part by the weight of its function.
 */
#pragma once

#include "base/common.h"

enum {
	MAX_RUN_OPS = 1 << 15,
	MAX_WEIGHT = UINT16_MAX,
	SCALE_BITS = 16,
	HOOK_TIME_BITS = 8,
};

struct untimed_run {
	uint32_t op_count;
	uint32_t scale;     /* nanoseconds for a weight of 1, times 2^SCALE_BITS */
	uint32_t hook_time; /* nanoseconds for each op, times 2^HOOK_TIME_BITS */
};

/* How far the stack's clock has moved. */
static inline uint64_t run_clock(const struct untimed_run *run, uint64_t weight)
{
	return weight * run->scale >> SCALE_BITS;
}

static inline uint64_t run_pause(const struct untimed_run *run, uint64_t ops)
{
	return ops * run->hook_time >> HOOK_TIME_BITS;
}
