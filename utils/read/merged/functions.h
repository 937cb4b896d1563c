/*
 * The function table of a merged trace. A function that several members have is in it once, and
 * members with equal tables share one, so that memory follows the number of different programs.
 */
#pragma once

#include "base/map.h"
#include "read/merged/members.h"

/* A zeroed one is ready for use. */
struct function_merger {
	struct map functions;      /* by hash: the id in the merged trace */
	struct map tables;         /* by hash: the position of the first member with it, plus 1 */
	struct string_map modules; /* by path: the id in the merged trace, plus 1 */
};

/* Sets `functions` of the trace's last member. False when memory runs out. */
bool merge_functions(struct function_merger *merger, struct trace *merged);
void function_merger_free(struct function_merger *merger);
