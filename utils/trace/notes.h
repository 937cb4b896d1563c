/* The meta block that says which functions a recording gave up. */
#pragma once

#include "trace/writer.h"

/* The calls of these functions are missing from `time` on. The reason is a phrase. */
void write_unhooked_later(struct trace_writer *writer, uint64_t time, const char *reason,
                          const uint32_t *functions, size_t count);
