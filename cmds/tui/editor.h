/* A function's source in the user's editor. */
#pragma once

#include "base/error.h"
#include "format/records.h"

/* Returns when the editor has ended. */
int edit_source(const struct trace_function *function, struct error *error);
