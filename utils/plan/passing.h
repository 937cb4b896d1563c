/* How a value of a DWARF type is handed over, by the psABI and the Itanium C++ ABI. */
#pragma once

#include "abi.h"
#include "symbols/debug_info.h"

struct passing {
	uint64_t size, alignment;
	uint8_t byte_classes[LARGEST_IN_REGISTERS]; /* enum word_class */
	bool is_by_reference;                       /* a class that cannot be copied bit by bit */
	bool is_unknown;
	bool is_complex_long_double; /* passed in memory, yet returned in registers */
};

struct passing_cache {
	struct pool pool;
	struct map of_entries;
};

void passing_cache_free(struct passing_cache *cache);

/* `type` is from die_type(). */
struct passing passing_of(struct passing_cache *cache, const struct debug_info *info,
                          Dwarf_Die *type);

struct passing scalar_passing(uint64_t size, enum word_class class);

void classes_of(const struct passing *passing, enum word_class classes[2]);
