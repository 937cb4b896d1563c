/* The answers of `report` that are about single calls. */
#pragma once

#include "export/slowest.h"
#include "options.h"

/* For the parser of an option that asks `report` for another table than its usual one. */
int ask_for(struct options *options, view_printer answer, struct error *error);

/* Fails for those that only the usual table has. `name` is the option that asked. */
int check_question_options(const struct options *options, const char *name, struct error *error);

enum listing_format listing_format_of(const struct options *options);

int show_slowest(struct printer *printer, struct view *view, const struct options *options,
                 struct error *error);
int show_histogram(struct printer *printer, struct view *view, const struct options *options,
                   struct error *error);
