/* Making the no-op of an SDT probe call a hook. */
#pragma once

#include "code/probe_request.h"
#include "prologue.h"

/* Nothing further from a probe is changed for it. */
enum {
	PROBE_REACH = 150
};

/* Before the map's scan: who jumps into a function matters near a probe, as in a function's head.
 */
void watch_probe(struct code_map *map, const struct extent *function, uint32_t address);

/* Even on failure, `moved` gets the code that now runs in the annex: the probe's, and up to two
 * others. */
enum patch_result patch_probe(struct patcher *patcher, const struct probe_request *request,
                              struct extent *moved);
