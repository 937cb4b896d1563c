/* C++ and Rust names as people write them. */
#pragma once

#include "base/buffer.h"

enum demangling {
	DEMANGLE_SIMPLE, /* without parameters, template arguments or hashes */
	DEMANGLE_FULL,
	DEMANGLE_NONE,
};

/* A name that is not mangled is appended as it is. */
void put_demangled(struct buffer *out, const char *name, enum demangling style);
