/* Functions that are no code: under them, the trace has whatever else happens in a thread. */
#pragma once

#include "record/nest.h"

/* All zero, but for `planner`, is none yet. */
struct pseudo_functions {
	struct planner *planner;
	struct string_map ids; /* by flags and name */
	struct pool pool;
	uint32_t module; /* plus 1 */
	struct value_type text, number;
	struct buffer scratch;
};

void pseudo_functions_free(struct pseudo_functions *functions);

/* Its id, or 0 if there is no room. `flags` are of enum trace_function_flag. */
uint32_t pseudo_function(struct pseudo_functions *functions, const char *name, uint32_t flags);

/* The data of an event as its argument, valid until the next call. NULL if `text` is. */
const struct bytes *text_value(struct pseudo_functions *functions, const char *text,
                               struct bytes *room);

/* A call without callees, inside whatever the thread is in. It starts no earlier than the thread's
 * last event. */
void put_leaf(struct nest *nest, uint32_t tag, uint64_t start, uint64_t end,
              const struct bytes *values);
