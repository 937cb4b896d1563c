/* The table of `report --waits`. */
#pragma once

#include "analysis/wait_totals.h"
#include "text/listing.h"

void print_wait_totals(struct printer *printer, struct view *view, const struct wait_totals *totals,
                       enum listing_format format);
