/* Which functions count as one. Threads may share it. */
#pragma once

#include "analysis/request.h"
#include "read/view.h"

struct grouping {
	struct view *view;
	struct names *names; /* those of the view */
	enum grouping_kind kind;
	uint32_t *groups; /* by function. NULL where the names decide */
};

/* False when memory runs out. */
bool grouping_init(struct grouping *grouping, struct view *view, enum grouping_kind kind);
void grouping_free(struct grouping *grouping);

/* The function that stands for the group. */
static inline uint32_t group_of(const struct grouping *grouping, uint32_t function)
{
	return grouping->groups ? grouping->groups[function]
	                        : namesake_of(grouping->names, function);
}

/* The view owns it. That of a module or file is not yet printable. */
const char *group_name(const struct grouping *grouping, uint32_t function);

/* Sets, for each group, when the first of its functions was unhooked. */
bool find_unhooked_groups(const struct grouping *grouping, struct map *times);
