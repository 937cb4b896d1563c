/* A module's symbols as a plain list, which is what uftrace's .sym and .dbg files hold. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "base/pool.h"
#include "symbols/value_type.h"

enum listed_kind {
	LISTED_DATA,
	LISTED_FUNCTION,
	LISTED_IMPORT, /* an entry of the PLT */
};

struct listed_symbol {
	uint64_t offset, size; /* from the module's lowest address */
	const char *name;
	const char *specs[2]; /* the automatic arguments and result, as in "@arg1/s", or NULL */
	const char *source;   /* or NULL */
	uint32_t source_root, line;
	uint32_t function; /* for any use by the listing's owner */
	uint8_t kind;
	bool has_size;    /* if not, the symbol is assumed to reach the next one */
	bool is_doubtful; /* see fit_listing() */
};

/* A zeroed listing is empty. Whoever fills it must keep its strings alive. */
struct symbol_listing {
	const char *path, *build_id;         /* NULL if not known */
	ARRAY(struct listed_symbol) symbols; /* by offset */
	struct string_map enums;             /* from a name to the text of its members */
};

/*
 * The parsers modify the text in place, and skip malformed lines. They return false when memory
 * runs out.
 */
bool listing_take_symbols(struct symbol_listing *listing, char *text);
bool listing_take_debug_lines(struct symbol_listing *listing, char *text);
bool note_enums(struct string_map *enums, char *text);
bool parse_enum_members(struct pool *pool, struct value_type *type, const char *members);

void listing_free(struct symbol_listing *listing);

/*
 * The look-ups find the symbol that contains an offset, or the one that starts there. They return
 * NULL if there is none.
 */
struct listed_symbol *listed_at(const struct symbol_listing *listing, uint64_t offset);
struct listed_symbol *listed_starting_at(const struct symbol_listing *listing, uint64_t offset);

/*
 * Whether the listing has a function in the middle of this range. That shows that the listing is of
 * another build.
 */
bool listing_cuts(const struct symbol_listing *listing, uint64_t offset, uint64_t size);
