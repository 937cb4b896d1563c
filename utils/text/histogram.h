/* How the times of one function's calls are spread. */
#pragma once

#include "analysis/distribution.h"
#include "text/listing.h"

void print_histogram(struct printer *printer, const char *name,
                     const struct distribution *distribution, enum listing_format format);
