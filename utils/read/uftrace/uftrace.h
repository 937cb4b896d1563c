/*
 * A directory that uftrace recorded, read in place. Opening it takes one pass over its records,
 * which divides them into chunks and notes the open calls at the start of each.
 */
#pragma once

#include "base/common.h"

#define UFTRACE_DIRECTORY "uftrace.data"

bool is_uftrace_directory(const char *path);

extern const struct trace_source uftrace_source;
