/* What a trace says of the code that had no hooks. */
#pragma once

#include "format/coverage.h"
#include "read/trace.h"

/* Names the modules whose calls of a library function are missing. "" if there are none. */
const char *untraced_callers_of(const struct trace *trace, const char *name);
