/* The table of `report --locks`. */
#pragma once

#include "analysis/locks.h"
#include "text/listing.h"

void print_contention(struct printer *printer, struct view *view,
                      const struct contention *contention, enum listing_format format);
