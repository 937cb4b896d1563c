/* Converts a type in DWARF to a value_type, which says how its values are shown. */
#pragma once

#include "symbols/debug_info.h"
#include "symbols/std_types.h"
#include "symbols/value_type.h"

/* Types are made once, and live in the pool. */
struct type_store {
	struct pool pool;
	struct map of_entries;
	const struct debug_info *info; /* of the type that is being made */
	bool follows_pointers;
	bool failed; /* memory ran out */
};

void type_store_free(struct type_store *store);

/* The functions that return a type return NULL when memory runs out. */
struct value_type *keep_type(struct type_store *store, struct value_type type);
struct value_type *plain_type(struct type_store *store, enum value_format format, uint32_t size);

/* `size` is that of what is passed, or lies in a struct. */
struct value_type *string_type(struct type_store *store, enum value_format format, uint32_t size,
                               struct string_kind kind);

/* Stands for an argument that cannot be found, so that the others keep their positions. */
struct value_type *unknown_type(struct type_store *store);

/*
 * The type of a value as it lies in memory: its pointers are not followed. `type` is from
 * die_type().
 */
struct value_type *stored_type(struct type_store *store, const struct debug_info *info,
                               Dwarf_Die *type);

/*
 * The type of an argument or a result. Strings are read, and with `follows_pointers` so is what
 * other pointers point to.
 */
struct value_type *passed_type(struct type_store *store, const struct debug_info *info,
                               Dwarf_Die *type, bool is_this);

bool is_extended_float(Dwarf_Die *type); /* also true for a complex number made of two */

/* Returns 0 if the size is not known. */
uint64_t size_of_type(Dwarf_Die *type);

/* Whether the child of a struct takes up room in it, as a field or a base class. */
bool is_field(Dwarf_Die *child);

/* Returns the offset in bits, or a negative number if it is known only at run time. */
int64_t field_offset(Dwarf_Die *field);
