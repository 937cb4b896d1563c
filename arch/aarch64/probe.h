/* Making the no-op of an SDT probe call a hook. It is as long as a jump. */
#pragma once

#include "code/probe_request.h"
#include "prologue.h"

/* Nothing further from a probe is changed for it. */
enum {
	PROBE_REACH = INSTRUCTION_SIZE
};

/* Who jumps near a probe does not matter. */
static inline void watch_probe(struct code_map *map, const struct extent *function,
                               uint32_t address)
{
	(void)map;
	(void)function;
	(void)address;
}
