/* The tables that `report` prints instead of its totals: single calls, and mutexes. */
#pragma once

#include "options/options.h"
#include "text/listing.h"

/* For the parser of an option that asks `report` for another table than its usual one. */
int ask_for(struct options *options, view_printer answer, struct error *error);

/*
 * Fails if an option was given that applies only to the table of totals. `name` is the option that
 * asked for another table.
 */
int check_question_options(const struct options *options, const char *name, struct error *error);

enum listing_format listing_format_of(const struct options *options);

int show_slowest(struct printer *printer, struct view *view, const struct options *options,
                 struct error *error);
int show_histogram(struct printer *printer, struct view *view, const struct options *options,
                   struct error *error);
int show_locks(struct printer *printer, struct view *view, const struct options *options,
               struct error *error);
