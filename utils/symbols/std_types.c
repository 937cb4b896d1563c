#include "symbols/std_types.h"

enum {
	MAX_TYPEDEF_CHAIN = 64
};

/* A type may be only declared, so its namespace must tell the library. */
static const struct library {
	const char *namespace;
	unsigned depth;
	enum string_layout layout;
	const char *mangled;
} libraries[] = {
	{ "__cxx11", 2, STRING_GNU, "cxx11" },     { "__1", 2, STRING_LLVM, "St3__1" },
	{ "__ndk1", 2, STRING_LLVM, "St6__ndk1" }, { "__2", 2, STRING_LLVM_V2, "St3__2" },
	{ "__Cr", 2, STRING_LLVM_V2, "St4__Cr" },  { "std", 1, STRING_GNU_SHARED, "KSs" },
	{ "std", 1, STRING_GNU_SHARED, "_ZNSs" },
};

static const struct character {
	const char *name, *prefix;
	unsigned unit_shift;
} characters[] = {
	{ "char", "", 0 },      { "char8_t", "", 0 },   { "wchar_t", "L", 2 },
	{ "char16_t", "u", 1 }, { "char32_t", "U", 2 },
};

bool note_std_types(struct map *std_types, Dwarf_Die *scope, unsigned depth)
{
	for (const struct library *library = libraries; library < libraries + COUNT_OF(libraries);
	     library++) {
		if (depth != library->depth || !equals(die_name(scope), library->namespace))
			continue;
		FOR_EACH_CHILD(child, scope)
			if (die_is_struct(child) &&
			    (starts_with(die_name(child), "basic_string<") ||
			     starts_with(die_name(child), "vector<")) &&
			    !map_set(std_types, die_key(child), library->layout + 1))
				return false;
		break;
	}
	return true;
}

int string_layout_in(const char *symbol)
{
	for (size_t i = 0; starts_with(symbol, "_Z") && i < COUNT_OF(libraries); i++)
		if (strstr(symbol, libraries[i].mangled))
			return (int)libraries[i].layout;
	return -1;
}

/* `name` begins with that of a character type, and goes on with `ending`. */
static struct string_kind string_of(const char *name, char ending, enum string_layout layout)
{
	for (const struct character *type = characters; type < characters + COUNT_OF(characters);
	     type++)
		if (starts_with(name, type->name) && name[strlen(type->name)] == ending)
			return (struct string_kind){ string_form(layout, type->unit_shift),
				                     type->prefix };
	return (struct string_kind){ 0 };
}

/* Returns its layout plus 1, or 0. Any other allocator than the usual one may take up room. */
static uint64_t find_container(const struct map *std_types, Dwarf_Die *type, const char *template)
{
	const char *name = die_name(type);
	Dwarf_Die declaration = die_declaration(type);
	const char *last = NULL;
	int depth = 0;

	if (!starts_with(name, template))
		return 0;
	for (const char *at = name; *at; at++) {
		depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
		last = *at == ',' && depth == 1 ? at : last;
	}
	if (!last || !starts_with(last, ", std::") ||
	    strstr(last, "::allocator<") != strchr(last, '<') - strlen("::allocator"))
		return 0;
	return map_get(std_types, die_key(type)) ?: map_get(std_types, die_key(&declaration));
}

struct string_kind as_std_string(const struct map *std_types, Dwarf_Die *type)
{
	uint64_t found = find_container(std_types, type, "basic_string<");

	return found ? string_of(strchr(die_name(type), '<') + 1, ',',
	                         (enum string_layout)(found - 1))
	             : (struct string_kind){ 0 };
}

struct string_kind as_string_view(Dwarf_Die *type)
{
	if (!starts_with(die_name(type), "basic_string_view<"))
		return (struct string_kind){ 0 };
	FOR_EACH_CHILD(child, type) {
		if (dwarf_tag(child) != DW_TAG_member || dwarf_hasattr(child, DW_AT_declaration))
			continue;
		if (!equals(die_name(child), "_M_len") && !starts_with(die_name(child), "__data"))
			break;
		return string_of(strchr(die_name(type), '<') + 1, ',',
		                 equals(die_name(child), "_M_len") ? STRING_GNU : STRING_LLVM);
	}
	return (struct string_kind){ 0 };
}

/* In C, the wide characters are typedefs of integers. */
struct string_kind as_c_string(Dwarf_Die *pointer)
{
	Dwarf_Die target = *pointer, plain;
	Dwarf_Word size;

	if (dwarf_tag(pointer) != DW_TAG_pointer_type || !die_type(pointer, &plain) ||
	    dwarf_tag(&plain) != DW_TAG_base_type || dwarf_aggregate_size(&plain, &size) != 0)
		return (struct string_kind){ 0 };
	for (int step = 0; step < MAX_TYPEDEF_CHAIN && die_reference(&target, DW_AT_type, &target);
	     step++) {
		struct string_kind kind = string_of(die_name(&target), '\0', STRING_GNU);

		if (kind.prefix && unit_of(kind.form) == size)
			return kind;
	}
	return (struct string_kind){ 0 };
}

bool as_std_vector(const struct map *std_types, Dwarf_Die *type, Dwarf_Die *element)
{
	if (!find_container(std_types, type, "vector<") ||
	    starts_with(die_name(type), "vector<bool,"))
		return false;
	FOR_EACH_CHILD(child, type)
		if (dwarf_tag(child) == DW_TAG_template_type_parameter)
			return die_type(child, element);
	return false;
}
