/* Recognises the strings and vectors of the C++ standard libraries. */
#pragma once

#include "base/map.h"
#include "protocol/string_form.h"
#include "symbols/die.h"

/* Notes the strings and vectors in a namespace at this depth. False when memory runs out. */
bool note_std_types(struct map *std_types, Dwarf_Die *scope, unsigned depth);

/* What the bytes of a string mean. */
struct string_kind {
	unsigned form;
	const char *prefix; /* of a literal, such as "L"; NULL if it is no string */
};

struct string_kind as_std_string(const struct map *std_types, Dwarf_Die *type);
struct string_kind as_string_view(Dwarf_Die *type);
struct string_kind as_c_string(Dwarf_Die *pointer);

/* Whether it is a std::vector that consists of three pointers. */
bool as_std_vector(const struct map *std_types, Dwarf_Die *type, Dwarf_Die *element);

/* The enum string_layout that a mangled name gives away, or -1. */
int string_layout_in(const char *symbol);
