/* The samples of where the threads ran. No filter applies to them. */
#pragma once

#include "format/sample.h"
#include "read/trace.h"

bool trace_has_samples(const struct trace *trace);

/*
 * Reads all that lie outside the dropped stretches, sorted by_thread_and_time(). A damaged block
 * becomes a warning of the trace. False when memory runs out; free the list even then.
 */
bool read_samples(struct trace *trace, sample_list *samples);
