/* Functions such as xmalloc(), which allocate only on behalf of their callers. */
#pragma once

#include "read/trace.h"

/* What the stacks of the allocations show of one function. */
struct function_use {
	bool has_many_sites, has_many_callers;
	uint64_t least_size, most_size;
};

/* Only the function's name and size are looked at. The size is 0 if it was inlined. */
bool is_heap_wrapper(const struct trace_function *function, const char *module,
                     const struct function_use *use);
