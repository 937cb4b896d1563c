/*
 * One build's `work.constprop.0` may be the other's `work`. They are paired if each is the only
 * name of that stem which the other trace lacks.
 */
#pragma once

#include "base/map.h"
#include "base/pool.h"

/* All zero is an empty one. It borrows the names. */
struct clones {
	struct string_map sides;   /* by name: a bit for each trace that has it */
	struct string_map in_base; /* by the other trace's name */
};

/* These two return false when memory runs out. Add all names first. */
bool clones_add(struct clones *clones, const char *name, bool is_in_other);
bool clones_pair(struct clones *clones);

/* What the base calls a function of the other trace. */
const char *name_in_base(const struct clones *clones, const char *name);

void clones_free(struct clones *clones);
