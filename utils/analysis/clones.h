/*
 * Pairs up the optimiser's clones in a diff: one build's `work.constprop.0` may be the other's
 * `work`. Two names with the same stem are paired if each is the only name of that stem which the
 * other trace lacks.
 */
#pragma once

#include "base/map.h"
#include "base/pool.h"

/* A zeroed struct is empty. The names are borrowed. */
struct clones {
	struct string_map sides;   /* by name: a bit for each trace that has it */
	struct string_map in_base; /* by the other trace's name */
};

/* Add all names before pairing them. Both steps return false when memory runs out. */
bool clones_add(struct clones *clones, const char *name, bool is_in_other);
bool clones_pair(struct clones *clones);

/* Returns the name that the base trace has for a function of the other trace. */
const char *name_in_base(const struct clones *clones, const char *name);

void clones_free(struct clones *clones);
