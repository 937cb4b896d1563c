#include "analysis/heap.h"

#include "rows.h"

PARSER(heap)
{
	const int figure = value ? position_in(HEAP_FIGURE_NAMES, value) : -1;

	if (value && figure < 0)
		return fail(error, "choose from " HEAP_FIGURE_NAMES);
	options->wants_heap = true;
	options->heap_figure = (unsigned)(figure + 1);
	return 0;
}

/* clang-format off */
static const struct option_row rows[] = {
	{ "heap", 0, "[=FIGURE]", RECORDERS | REPORT | GRAPH | DUMP, heap, "Record each allocation, and calls only with -P or a filter; show\nbytes, or allocations, peak, leaked or temporary", .offset = 0 },
};
/* clang-format on */

SECTION(heap, "The heap");
