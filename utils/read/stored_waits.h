/* The system calls in which the threads have waited, or have ended the waits of others. */
#pragma once

#include "base/map.h"
#include "base/pool.h"
#include "format/wait.h"
#include "read/trace.h"

typedef ARRAY(struct wait) wait_list; /* in order of time */

struct wait_table {
	ARRAY(wait_list) by_task;
	ARRAY(struct wait_object) objects;
	struct map positions; /* in `objects`, plus 1, by identity */
	struct pool names;
};

bool trace_has_waits(const struct trace *trace);

/*
 * Reads at least those that touch the range. A damaged block becomes a warning of the trace. Fails
 * with the cause and the cure if none were recorded. Free the table even after a failure.
 */
int read_waits(struct trace *trace, uint64_t from, uint64_t to, struct wait_table *table,
               struct error *error);
void wait_table_free(struct wait_table *table);

/* An object of kind OBJECT_UNKNOWN if it has none. */
const struct wait_object *object_of(const struct wait_table *table, const struct wait *wait);

/* The innermost of the kernel's functions in which it slept, or "". */
static inline const char *kernel_place_of(const struct wait_table *table, const struct wait *wait)
{
	return wait->kernel_place ? table->objects.items[wait->kernel_place - 1].name : "";
}

/* The position of a task's first wait that ends after this time. */
static inline size_t first_wait_after(const wait_list *waits, uint64_t time)
{
	return PARTITION_POINT(wait, waits, wait->end <= time);
}
