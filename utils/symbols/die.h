/* Reading the attributes of one DWARF entry (DIE). */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/common.h"

#define FOR_EACH_CHILD(child, parent)                                                              \
	for (Dwarf_Die child##_entry,                                                              \
	     *child = dwarf_child(parent, &child##_entry) == 0 ? &child##_entry : NULL;            \
	     child; child = dwarf_siblingof(child, child) == 0 ? child : NULL)

/* A key for the entry. Unlike an offset, it is unique across split and supplementary files. */
static inline uint64_t die_key(const Dwarf_Die *die)
{
	return (uintptr_t)die->addr;
}

/* The attribute readers also look in the entry's abstract origin and specification. */
Dwarf_Attribute *die_attribute(Dwarf_Die *die, unsigned attribute, Dwarf_Attribute *found);
bool die_has(Dwarf_Die *die, unsigned attribute);
const char *die_name(Dwarf_Die *die); /* "" if it has none */
uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise);
bool die_flag(Dwarf_Die *die, unsigned attribute);
bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);

/* The type of an entry, without typedefs and qualifiers. False for void. */
bool die_type(Dwarf_Die *die, Dwarf_Die *type);

/* The declaration that this entry completes, or else the entry itself. */
Dwarf_Die die_declaration(Dwarf_Die *die);

/* The abstract entry that this one is an instance of, or else the entry itself. */
Dwarf_Die die_origin(Dwarf_Die *die);

bool die_is_struct(Dwarf_Die *die);    /* or class, or union */
bool die_is_aggregate(Dwarf_Die *die); /* a struct, class, union or array */

/*
 * Whether the function was compiled with -g1 or the like, so that it seems to have no parameters
 * and no result.
 */
bool die_lacks_types(Dwarf_Die *function);

/*
 * Whether gcc's options guarantee that a variable with a single location is there from the
 * function's first instruction.
 */
bool die_tracks_variables(Dwarf_Die *die);

/* Whether the entry's unit was compiled by clang or another front end of LLVM. */
bool die_is_from_llvm(Dwarf_Die *die);

/* An attribute of the unit that the entry is in, or "". */
const char *die_unit_text(Dwarf_Die *die, unsigned attribute);
