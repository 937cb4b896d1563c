/* The answers of `report` that come from the waits of a trace. */
#pragma once

#include "options/options.h"

int show_why(struct printer *printer, struct view *view, const struct options *options,
             struct error *error);
int show_stalls(struct printer *printer, struct view *view, const struct options *options,
                struct error *error);
int show_waits(struct printer *printer, struct view *view, const struct options *options,
               struct error *error);
