/* Opens a directory as a trace, through the source that can read it. */
#pragma once

#include "base/progress.h"
#include "read/trace.h"

/*
 * Names and sources that the trace lacks are looked for in `symbol_directory`. `symbol_directory`
 * and `progress` may be NULL.
 */
struct trace *trace_open(const char *path, const char *symbol_directory, struct progress *progress,
                         struct error *error);
