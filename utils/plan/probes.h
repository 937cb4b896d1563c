/* The SDT probes that -E selects. */
#pragma once

#include "plan/draft.h"

/* Adds those of a module that has just been opened. False when memory runs out. */
bool select_probes(struct planner *planner, struct module *module);

void draft_probes(struct draft *draft);
