/*
 * The names to show for a trace's functions: demangled on first use, and safe to print.
 * Thread-safe.
 */
#pragma once

#include <pthread.h>

#include "base/pool.h"
#include "read/trace.h"
#include "symbols/demangle.h"

struct name {
	const char *text;
	uint32_t length : 31;
	uint32_t has_quotes : 1; /* the text has quotes or backslashes, which JSON must escape */
	_Atomic uint32_t id;     /* the first function that had this text, plus 1 */
};

struct names {
	const struct trace *trace;
	enum demangling style;
	struct name *by_function;
	struct string_map ids;
	struct pool pool;
	pthread_mutex_t lock;
	_Atomic(uint32_t *)
		definitions; /* once known, the groups of BY_DEFINITION: see grouping.h */
};

/* Returns NULL when memory runs out. */
struct names *names_create(const struct trace *trace, enum demangling style);
void names_free(struct names *names);
void names_resolve(struct names *names, uint32_t function);

/* Appends the name, which is not yet safe to print. A zone's name may look like that of a copy. */
void put_traced_name(struct buffer *out, const struct trace_function *function,
                     enum demangling style);

struct suggestions;
void suggest_traced_functions(const struct trace *trace, struct suggestions *suggestions);

static inline const struct name *name_of(struct names *names, uint32_t function)
{
	struct name *name = &names->by_function[function];

	if (UNLIKELY(!atomic_load_explicit(&name->id, memory_order_acquire)))
		names_resolve(names, function);
	return name;
}

/* The function that stands for all those with the same name. */
static inline uint32_t namesake_of(struct names *names, uint32_t function)
{
	return atomic_load_explicit(&name_of(names, function)->id, memory_order_relaxed) - 1;
}
