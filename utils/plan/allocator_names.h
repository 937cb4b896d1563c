/* The functions of the allocators that --heap knows. */
#pragma once

#include "base/common.h"
#include "protocol/heap.h"

enum allocator_family {
	NO_ALLOCATOR,
	FAMILY_OF_C,       /* malloc() and its kin */
	FAMILY_OF_LIBRARY, /* a name of jemalloc's, tcmalloc's or mimalloc's own */

	/* These mostly pass their work on to one of the above. */
	FAMILY_OF_CPP,
	FAMILY_OF_RUST,
	ALLOCATOR_FAMILIES,
};

struct allocator_function {
	enum allocator_family family;
	union allocator_signature signature;
};

/* The name is a symbol's, and so mangled. */
struct allocator_function allocator_named(const char *name);

/* Whether only jemalloc, tcmalloc or mimalloc would define it. */
bool marks_allocator_library(const char *name);
