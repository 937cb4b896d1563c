/* `replay --flat`: a numbered line for each entry and exit. */
#pragma once

#include "read/view.h"
#include "text/printer.h"

struct flat_replay {
	struct printer *printer;
	struct view *view;
	uint64_t row_count;
	struct buffer line; /* for the caller to free */
};

void print_flat(struct flat_replay *replay, const struct event *event);
