/* What the planner tells each CPU's patcher about an SDT probe. */
#pragma once

#include "code/code.h"

struct probe_request {
	const struct extent *function;
	uint32_t address;
	bool is_single; /* the patch must be one stretch of code */

	/* Whether another patch has moved or overwritten any of these bytes. */
	bool (*is_taken)(void *context, uint32_t start, uint32_t end);
	void *context;
	const struct extent *first_near, *end_near; /* the functions within reach */
};

enum {
	MOST_PROBE_WINDOWS = 3
};

struct patcher;

/*
 * In each CPU's probe.c. `moved` comes empty, and gets the code that now runs in the annex. The
 * first is the probe's own, and stays empty on failure. The others have made room for jumps, and
 * may have moved even then.
 */
enum patch_result patch_probe(struct patcher *patcher, const struct probe_request *request,
                              struct extent moved[MOST_PROBE_WINDOWS]);
