/* Says which functions share a row or a node. Threads may share a grouping. */
#pragma once

#include "analysis/request.h"
#include "read/view.h"

struct grouping {
	struct view *view;
	struct names *names; /* those of the view */
	enum grouping_kind kind;
	uint32_t *groups; /* by function; NULL if functions are grouped by name */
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

/* The view owns the result. The name of a module or file is not yet escaped for printing. */
const char *group_name(const struct grouping *grouping, uint32_t function);

/* Stores in `times`, for each group, when the first of its functions was unhooked. */
bool find_unhooked_groups(const struct grouping *grouping, struct map *times);
