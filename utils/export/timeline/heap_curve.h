#pragma once

#include "export/timeline/timeline.h"

/* Gives each process a counter with the size of its heap, if the trace has one. */
int write_heap_curve(struct view *view, const struct timeline_format *format, struct error *error);
