/* Opens several traces as one: see members.h. */
#pragma once

#include "base/progress.h"
#include "read/trace.h"

/*
 * As trace_open(), which it is for a single path. `name` becomes the path of a merged trace, for
 * messages.
 */
struct trace *traces_open(const char *const *paths, size_t count, const char *name,
                          const char *symbol_directory, struct progress *progress,
                          struct error *error);
