/* Exporting, for `dump` and for `view`, which serves an export. */
#pragma once

#include "options/options.h"

/* Reads the trace that the options name. `path` is NULL for standard output. */
int export_as(const struct dump_format *format, const char *path, const struct options *options,
              struct error *error);
