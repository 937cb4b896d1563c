/* The calls that were only counted. No filter applies to them. */
#pragma once

#include "read/trace.h"

/* So many calls of a function, in one thread and between two times. */
struct trace_count {
	uint64_t from, to;
	uint64_t calls;
	uint32_t function;
	int32_t tid;
};

typedef ARRAY(struct trace_count) count_list;

/*
 * A damaged block becomes a warning of the trace. `are_whole` tells whether no block is known to be
 * missing. False when memory runs out; free the list even then.
 */
bool read_counts(struct trace *trace, count_list *counts, bool *are_whole);
