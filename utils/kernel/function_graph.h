/* The entries and exits of the kernel's own functions in the traced threads, from ftrace. */
#pragma once

#include "filter/filter.h"
#include "kernel/ftrace_lease.h"
#include "kernel/perf.h"

/* Types of struct perf_record that the kernel does not use. The address is the function's. */
enum {
	RECORD_FUNCTION_ENTRY = 1 << 16,
	RECORD_FUNCTION_EXIT,
};

struct function_graph_settings {
	struct filter *filter; /* for its kernel triggers */
	unsigned depth;
	clockid_t clock;
	size_t buffer_size; /* for each CPU */
	const void *arena;  /* see ftrace_lease_take() */
};

/* A zeroed graph traces nothing. */
struct function_graph {
	struct ftrace_lease lease;
	ARRAY(int) pipes; /* by CPU; -1 for one that is offline */
	uint32_t entry_id, exit_id;
	ARRAY(struct perf_record) records; /* that have been read, by time */
	size_t first;                      /* those before it have been taken */
	bool has_lost_records;
};

/* Also traces the threads that these start. Fails with the cause and the cure, and then changes
 * nothing. */
int function_graph_start(struct function_graph *graph,
                         const struct function_graph_settings *settings, const pid_list *tids,
                         struct error *error);
void function_graph_stop(struct function_graph *graph);

/* Fetches what the kernel has so far. False when memory runs out. */
bool function_graph_read(struct function_graph *graph);

/* The oldest record, if it is no later than `until`; or NULL. */
static inline const struct perf_record *function_graph_next(struct function_graph *graph,
                                                            uint64_t until)
{
	return graph->first < graph->records.count &&
	                       graph->records.items[graph->first].time <= until
	               ? &graph->records.items[graph->first++]
	               : NULL;
}
