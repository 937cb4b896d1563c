/* Collects one task's waits, and stores them in blocks that can be read alone. */
#pragma once

#include "base/map.h"
#include "format/wait.h"
#include "write/writer.h"

/* All zero is an empty one. */
struct wait_writer {
	struct buffer body;
	struct map objects; /* from an identity to twice its number in the block, plus 1 if named */
	uint32_t count, object_count, sequence;
	uint64_t first_time, last_time;
	uint32_t last_place;
};

/* They must come in order of time. The last two may be NULL, and are used in place of the wait's
 * own. */
void write_wait(struct wait_writer *writer, const struct wait *wait,
                const struct wait_object *object, const char *kernel_place);
void flush_waits(struct wait_writer *writer, struct trace_writer *trace,
                 const struct task_record *task);
void wait_writer_free(struct wait_writer *writer);
