/* Meta blocks that say what a recording left out on purpose. */
#pragma once

#include "trace/writer.h"

/* The calls of these functions are missing from `time` on. The reason is a phrase. */
void write_unhooked_later(struct trace_writer *writer, uint64_t time, const char *reason,
                          const uint32_t *functions, size_t count);

/*
 * Chunks may be missing between these times; 0 and UINT64_MAX stand for the start and the end of
 * the run. The reason is the option that did it. Stretches that overlap count as one.
 */
void write_dropped(struct trace_writer *writer, uint64_t from, uint64_t to, const char *reason);
