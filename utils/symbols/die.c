#include "symbols/die.h"

enum {
	MAX_TYPEDEF_CHAIN = 64,
	MAX_ORIGIN_CHAIN = 8
};

/*
 * libdw looks for the target of DWARF 5's reference to a supplementary file in the wrong file.
 * GNU's older form has the same bytes.
 */
static bool follow(Dwarf_Attribute *reference, Dwarf_Die *target)
{
	if (reference && reference->form == DW_FORM_ref_sup4)
		reference->form = DW_FORM_GNU_ref_alt;
	return dwarf_formref_die(reference, target) != NULL;
}

Dwarf_Attribute *die_attribute(Dwarf_Die *die, unsigned attribute, Dwarf_Attribute *found)
{
	Dwarf_Die holder = *die;

	for (int step = 0; step < MAX_ORIGIN_CHAIN; step++) {
		if (dwarf_attr(&holder, attribute, found))
			return found;
		if (!follow(dwarf_attr(&holder, DW_AT_abstract_origin, found), &holder) &&
		    !follow(dwarf_attr(&holder, DW_AT_specification, found), &holder))
			break;
	}
	return NULL;
}

bool die_has(Dwarf_Die *die, unsigned attribute)
{
	return die_attribute(die, attribute, &(Dwarf_Attribute){ 0 }) != NULL;
}

const char *die_name(Dwarf_Die *die)
{
	Dwarf_Attribute found;
	const char *name = dwarf_formstring(die_attribute(die, DW_AT_name, &found));

	return name ? name : "";
}

uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise)
{
	Dwarf_Attribute found;
	Dwarf_Word number;

	return dwarf_formudata(die_attribute(die, attribute, &found), &number) == 0 ? number
	                                                                            : otherwise;
}

bool die_flag(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	bool flag;

	return dwarf_formflag(die_attribute(die, attribute, &found), &flag) == 0 && flag;
}

bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
	Dwarf_Attribute found;

	return follow(die_attribute(die, attribute, &found), target);
}

bool die_type(Dwarf_Die *die, Dwarf_Die *type)
{
	bool has_type = die_reference(die, DW_AT_type, type);

	for (int step = 0; has_type && step < MAX_TYPEDEF_CHAIN; step++) {
		int tag = dwarf_tag(type);

		if (dwarf_hasattr(type, DW_AT_signature))
			has_type = die_reference(type, DW_AT_signature, type);
		else if (tag == DW_TAG_typedef || tag == DW_TAG_const_type ||
		         tag == DW_TAG_volatile_type || tag == DW_TAG_restrict_type ||
		         tag == DW_TAG_atomic_type)
			has_type = die_reference(type, DW_AT_type, type);
		else
			return true;
	}
	return false;
}

Dwarf_Die die_declaration(Dwarf_Die *die)
{
	Dwarf_Die declaration;

	return die_reference(die, DW_AT_specification, &declaration) ? declaration : *die;
}

Dwarf_Die die_origin(Dwarf_Die *die)
{
	Dwarf_Die origin = *die, next;
	Dwarf_Attribute attribute;

	for (int step = 0; step < MAX_ORIGIN_CHAIN &&
	                   follow(dwarf_attr(&origin, DW_AT_abstract_origin, &attribute), &next);
	     step++)
		origin = next;
	return origin;
}

bool die_is_struct(Dwarf_Die *die)
{
	int tag = dwarf_tag(die);

	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool die_is_aggregate(Dwarf_Die *die)
{
	return die_is_struct(die) || dwarf_tag(die) == DW_TAG_array_type;
}

const char *die_unit_text(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Die unit;
	Dwarf_Attribute found;
	const char *text =
		dwarf_diecu(die, &unit, NULL, NULL)
			? dwarf_formstring(dwarf_attr_integrate(&unit, attribute, &found))
			: NULL;

	return text ? text : "";
}

bool die_is_from_llvm(Dwarf_Die *die)
{
	return strstr(die_unit_text(die, DW_AT_producer), "clang") != NULL;
}

bool die_tracks_variables(Dwarf_Die *die)
{
	const char *options = die_unit_text(die, DW_AT_producer), *level = NULL;

	for (const char *next = options; (next = strstr(next, " -O")); next++)
		level = next;
	return level && !starts_with(level, " -O0") && !strstr(options, " -fno-var-tracking");
}

bool die_lacks_types(Dwarf_Die *function)
{
	const char *level = strstr(die_unit_text(function, DW_AT_producer), " -g1");

	return (level && !strstr(level, " -g ") && !strstr(level, " -g2") &&
	        !strstr(level, " -g3")) ||
	       (!die_has(function, DW_AT_decl_line) && !die_flag(function, DW_AT_artificial));
}
