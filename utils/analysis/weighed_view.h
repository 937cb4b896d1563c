/* A view whose calls are the paths of a heap profile, and whose nanoseconds are one of its figures.
 */
#pragma once

#include "analysis/heap.h"

/* It must not move while it is open. */
struct weighed_view {
	struct view *view;
	struct trace *trace;
	struct filter no_filter;
};

/* The profile must outlive it. Close it even after a failure; all zero is a closed one. */
int weighed_view_open(struct weighed_view *weighed, const struct heap_profile *profile,
                      enum heap_figure figure, struct error *error);
void weighed_view_close(struct weighed_view *weighed);
