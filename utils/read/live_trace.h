/*
 * A trace that is built in memory from the blocks of a recording, while that goes on. It holds only
 * the chunks that came since they were last dropped. A chunk knows the calls that are open at its
 * start, so depths and durations are right without the earlier ones.
 */
#pragma once

#include "read/cursor.h"

struct live_trace {
	struct trace *trace;
	int file; /* in memory: the blocks since the chunks were last dropped */
	uint64_t file_size;
	span_list spans; /* one for each task that has chunks */
};

/* False, with errno set, on failure. Close it in any case. */
bool live_trace_open(struct live_trace *live);
void live_trace_close(struct live_trace *live);

/* After a block of functions, each view must be created anew. False when memory runs out. */
bool live_trace_add(struct live_trace *live, const struct block_header *block);

/* Reads the chunks that the trace holds now. NULL when memory runs out. */
struct cursor *live_trace_read(struct live_trace *live, const struct view *view);
void live_trace_drop_chunks(struct live_trace *live);
