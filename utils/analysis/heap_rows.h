/*
 * The heap profiles of one trace or two, by function and by call path. Where there is DWARF, the
 * paths have the inlined functions too.
 */
#pragma once

#include "analysis/heap.h"
#include "read/line_map.h"

struct heap_row {
	const char *name;         /* of the function that the allocations are put down to */
	uint32_t path;            /* in a row of a path: all of it, with the wrappers */
	uint32_t own_path;        /* the same, up to that function */
	struct heap_sums sums[2]; /* the second is that of the other trace */
};

typedef ARRAY(struct heap_row) heap_row_list;

struct heap_rows {
	heap_row_list of_functions, of_paths;

	/*
	 * A step's `function` is a position in `names`, and its `site` the line of its call. A
	 * comparison has no sites, since lines move.
	 */
	struct path_table paths;
	ARRAY(const char *) names;
	struct line_map *maps[2];
};

/* `count` is 1 or 2. The views must outlive the rows. Free those even after a failure. */
bool heap_rows_make(struct heap_rows *rows, const struct heap_profile *profiles, size_t count);
void heap_rows_free(struct heap_rows *rows);

/* The greatest first; or with two traces, what has grown most. */
void heap_rows_sort(heap_row_list *rows, enum heap_figure figure, bool is_comparison);

static inline const char *heap_step_name(const struct heap_rows *rows, uint32_t path)
{
	return rows->names.items[rows->paths.steps.items[path].function];
}
