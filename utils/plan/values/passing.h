/* How a value of a DWARF type is handed over, by the psABI and the Itanium C++ ABI. */
#pragma once

#include "abi.h"
#include "symbols/debug_info.h"

struct passing_cache {
	struct pool pool;
	struct map of_entries;
};

void passing_cache_free(struct passing_cache *cache);

/* `type` is from die_type(). */
struct passing passing_of(struct passing_cache *cache, const struct debug_info *info,
                          Dwarf_Die *type);
