/* The names of the kernel's functions, from /proc/kallsyms. */
#pragma once

#include <stdatomic.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/bytes.h"
#include "base/map.h"
#include "base/pool.h"

struct kernel_symbol {
	uint64_t address;
	const char *name;
	_Atomic uint32_t function; /* in the trace, once it has been called */
};

/* A zeroed table knows no name. Its symbols never move. */
struct kernel_symbols {
	ARRAY(struct kernel_symbol) all; /* by address */
	struct buffer text;
	struct map places; /* by a hash of their frames */
	struct pool pool;
};

/* False if the kernel hides its addresses from this user, or memory runs out. */
bool kernel_symbols_read(struct kernel_symbols *symbols);
void kernel_symbols_free(struct kernel_symbols *symbols);

/* NULL if it is not known. */
struct kernel_symbol *kernel_symbol_at(const struct kernel_symbols *symbols, uint64_t address);

/*
 * Where a thread sleeps, as "vfs_read > pipe_read", from the return addresses on its kernel stack.
 * The text lasts as long as the table. NULL if it is not known.
 */
const char *name_sleeping_place(struct kernel_symbols *symbols, struct bytes frames);
