/* The answers of `report` that are about single calls. */
#pragma once

#include "options.h"

int show_slowest(struct printer *printer, struct view *view, const struct options *options,
                 struct error *error);
int show_histogram(struct printer *printer, struct view *view, const struct options *options,
                   struct error *error);
