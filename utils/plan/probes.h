/* The SDT probes that -E selects. */
#pragma once

#include "plan/draft.h"
#include "prologue.h"

/* Adds those of a module that has just been opened. False when memory runs out. */
bool select_probes(struct planner *planner, struct module *module);

/* After the imports. From here on, code that moves to the annex takes its probes along. */
void draft_probes(struct draft *draft);

/* These two go before the scan of the map, and after all other patches in it. */
bool watch_probes(struct draft *draft, struct code_map *map);
void patch_probes(struct draft *draft, struct patcher *patcher);

/* Whether the code here has been moved for a probe. */
bool is_moved_for_probe(const struct draft *draft, uint32_t start, uint32_t end);
