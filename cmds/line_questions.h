/* The tables that `report` prints of the code inside functions. */
#pragma once

#include "options/options.h"

int show_lines(struct printer *printer, struct view *view, const struct options *options,
               struct error *error);
int show_hot_lines(struct printer *printer, struct view *view, const struct options *options,
                   struct error *error);

static inline bool asks_for_lines(const struct options *options)
{
	return options->answer == show_hot_lines ||
	       (options->line_patterns.count &&
	        (options->command == COMMAND_REPORT || options->command == COMMAND_LIVE));
}
