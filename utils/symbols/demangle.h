/* C++ and Rust names as people write them. */
#pragma once

#include "base/buffer.h"

enum demangling {
	DEMANGLE_SIMPLE, /* without parameters, template arguments or hashes */
	DEMANGLE_FULL,
	DEMANGLE_NONE,
};

/*
 * Finds the types of a C++ function's parameters, without "this" and "...". The strings point into
 * `text`. Returns how many were stored.
 */
size_t demangle_parameters(struct buffer *text, const char *name, const char **types, size_t room);

/* A name that is not mangled is appended as it is. */
void put_demangled(struct buffer *out, const char *name, enum demangling style);

/* The same for a function's symbol. An optimiser's copy or part gets the name of its original. */
void put_function_name(struct buffer *out, const char *symbol, enum demangling style);
