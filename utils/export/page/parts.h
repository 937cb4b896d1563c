/* The parts of a view that a page's reader can pick: the members of a merged trace, and threads. */
#pragma once

#include "export/page/frames.h"

struct part {
	const char *name; /* a member's label, or a thread's name */
	int32_t tid;      /* 0 for a member */
	uint64_t call_count;
	ARRAY(int32_t) tids[SIDES]; /* none if the side has no such part */
};

typedef ARRAY(struct part) part_list;

/*
 * Ids differ from run to run, so the parts of two traces are paired in their order. The second view
 * may be NULL. False when memory runs out; free the lists even then.
 */
bool find_parts(struct view *const views[SIDES], part_list *members, part_list *threads);
void parts_free(part_list *parts);

void parts_put_busiest_first(part_list *parts);
