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
	uint32_t function; /* free for the listing's owner */
	uint8_t kind;
	bool has_size;    /* else it is taken to reach the next symbol */
	bool is_doubtful; /* see fit_listing() */
};

/* All zero is an empty one. Its strings are kept by whoever fills it. */
struct symbol_listing {
	const char *path, *build_id;         /* NULL if it does not say */
	ARRAY(struct listed_symbol) symbols; /* by offset */
	struct string_map enums;             /* from a name to the text of its members */
};

/* These cut the text into pieces, and skip what makes no sense. False when memory runs out. */
bool listing_take_symbols(struct symbol_listing *listing, char *text);
bool listing_take_debug_lines(struct symbol_listing *listing, char *text);
bool note_enums(struct string_map *enums, char *text);
bool parse_enum_members(struct pool *pool, struct value_type *type, const char *members);

void listing_free(struct symbol_listing *listing);

/* The symbol around an offset, and the one that starts there. Or NULL. */
struct listed_symbol *listed_at(const struct symbol_listing *listing, uint64_t offset);
struct listed_symbol *listed_starting_at(const struct symbol_listing *listing, uint64_t offset);

/* Whether a function is listed in the middle of this one, which shows a list of another build. */
bool listing_cuts(const struct symbol_listing *listing, uint64_t offset, uint64_t size);
