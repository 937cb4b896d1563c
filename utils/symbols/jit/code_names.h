/*
 * The names that a JIT compiler has given to ranges of addresses. It uses an address again once the
 * code there is dead, so a new range replaces those that it overlaps.
 */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "base/pool.h"

enum {
	MAX_CODE_NAME = 2048, /* a longer one is cut */
	MAX_CODE_SIZE = 64 << 20,
	MAX_CODE_NAMES_MEMORY = 256 << 20,
};

struct code_name {
	const char *text;
	const char *source; /* "" unless the JIT has given it apart from the name */
	uint32_t line;
	uint32_t function; /* for the table's user; it starts as 0 */
};

struct named_range {
	uint64_t start;
	uint32_t size;
	uint32_t name; /* a position in `names` */
	uint32_t next; /* in the same page: a position in `ranges`, plus 1 */
};

/* A zeroed table is empty. */
struct code_names {
	struct map pages; /* from a page's number to its first range, plus 1 */
	ARRAY(struct named_range) ranges;
	uint32_t first_unused; /* of `ranges`, plus 1 */
	ARRAY(struct code_name) names;
	struct string_map positions; /* in `names`, plus 1 */
	struct pool pool;
	size_t memory;
	bool is_full; /* it has met its limit, or memory has run out, and takes no more */
};

void code_names_free(struct code_names *table);

/* Copies the strings. A range that is empty or larger than MAX_CODE_SIZE is left out. */
void add_code_name(struct code_names *table, uint64_t start, uint64_t size, struct code_name name);

/* NULL if there is none. The result is valid until the table changes. */
struct code_name *code_name_at(const struct code_names *table, uint64_t address);
