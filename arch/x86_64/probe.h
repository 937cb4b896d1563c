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
