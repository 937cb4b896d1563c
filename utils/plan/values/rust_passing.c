#include "plan/values/rust_passing.h"

#include "plan/values/entry_location.h"
#include "symbols/debug_types.h"

#define BORROWED_CAPTURE "_ref__"

enum {
	WORD = 8,
	PAIR = 2 * WORD,
	MORE_THAN_A_PAIR = 3,
	MAX_SURVEYED_ENTRIES = 256
};

static const struct passing unknown = { .alignment = 1, .is_unknown = true };

/* What a type is made of. rustc gives each scalar of a pair a register, and C may give both one. */
struct survey {
	unsigned scalars, entries;
	bool has_alternatives; /* so its scalars cannot be counted */
	bool is_irregular;     /* it has a float or a misaligned field, or is too intricate */
};

static void survey_type(struct survey *survey, Dwarf_Die *type, uint64_t offset);

static void survey_members(struct survey *survey, Dwarf_Die *scope, uint64_t offset)
{
	FOR_EACH_CHILD(child, scope) {
		int tag = dwarf_tag(child);
		Dwarf_Die type;

		if (++survey->entries > MAX_SURVEYED_ENTRIES) {
			survey->is_irregular = true;
			return;
		}
		if (tag == DW_TAG_variant_part || tag == DW_TAG_variant) {
			survey->has_alternatives = true;
			survey_members(survey, child, offset);
		} else if (is_field(child) && die_type(child, &type)) {
			survey_type(survey, &type, offset + (uint64_t)field_offset(child) / 8);
		}
	}
}

static void survey_type(struct survey *survey, Dwarf_Die *type, uint64_t offset)
{
	uint64_t size = size_of_type(type);
	Dwarf_Die element;

	if (!size)
		return;
	if (die_is_struct(type)) {
		survey->has_alternatives |= dwarf_tag(type) == DW_TAG_union_type;
		survey_members(survey, type, offset);
	} else if (dwarf_tag(type) != DW_TAG_array_type) {
		survey->scalars++;
		survey->is_irregular |= size > WORD || offset % size ||
		                        die_number(type, DW_AT_encoding, 0) == DW_ATE_float;
	} else if (++survey->entries <= MAX_SURVEYED_ENTRIES && die_type(type, &element)) {
		survey->scalars += MORE_THAN_A_PAIR;
		survey_type(survey, &element, offset);
	} else {
		survey->is_irregular = true;
	}
}

static struct survey survey_of(Dwarf_Die *type)
{
	struct survey survey = { .is_irregular = die_number(type, DW_AT_alignment, 1) > WORD };

	survey_type(&survey, type, 0);
	return survey;
}

/* Such as Option<&T>, which has no room beside its tag. */
static bool is_all_tag(Dwarf_Die *type)
{
	Dwarf_Die tag;

	FOR_EACH_CHILD(part, type)
		if (dwarf_tag(part) == DW_TAG_variant_part)
			FOR_EACH_CHILD(child, part)
				if (is_field(child) && die_type(child, &tag))
					return size_of_type(&tag) == size_of_type(type);
	return false;
}

static bool is_of_no_size(Dwarf_Die *type)
{
	return !size_of_type(type) && !dwarf_hasattr(type, DW_AT_declaration) &&
	       (die_is_aggregate(type) || dwarf_tag(type) == DW_TAG_base_type);
}

static struct passing in_integer_registers(uint64_t size)
{
	struct passing passing = scalar_passing(size, SCALAR_INTEGER);

	passing.alignment = 1;
	return passing;
}

static struct passing aggregate_passing(Dwarf_Die *type, enum storage storage)
{
	uint64_t size = size_of_type(type);

	if (size > WORD && storage == STORAGE_BEHIND_POINTER)
		return (struct passing){ size, .alignment = 1, .is_by_reference = true };

	struct survey survey = survey_of(type);
	if (!size || size > PAIR || survey.is_irregular)
		return unknown;
	if (size > WORD)
		return storage == STORAGE_IN_FRAME ? in_integer_registers(size) : unknown;
	return (survey.has_alternatives ? is_all_tag(type) : survey.scalars != 2)
	               ? in_integer_registers(size)
	               : unknown;
}

/* The methods of Fn and its kin describe one tuple, but take its elements one by one. */
static bool is_spread(Dwarf_Die *function, Dwarf_Die *type)
{
	const char *name = die_name(function);

	return *die_name(type) == '(' &&
	       (equals(name, "call") || starts_with(name, "call<") ||
	        starts_with(name, "call_mut") || starts_with(name, "call_once"));
}

struct passing rust_argument_passing(Dwarf_Die *function, Dwarf_Die *parameter, Dwarf_Die *type,
                                     struct passing by_c)
{
	if (is_of_no_size(type))
		return in_integer_registers(0);

	struct passing passing = by_c;
	if (die_is_aggregate(type) && !is_spread(function, type))
		passing = aggregate_passing(type, storage_of(parameter, 0));
	else
		passing.is_unknown |= die_is_aggregate(type) || by_c.size > WORD;
	passing.size = by_c.size;
	return passing;
}

static unsigned count_fields(Dwarf_Die *type, bool *are_scalars, Dwarf_Die *last_type)
{
	unsigned count = 0;

	*are_scalars = true;
	FOR_EACH_CHILD(child, type) {
		if (is_field(child) && die_type(child, last_type)) {
			*are_scalars &= !die_is_aggregate(last_type) && size_of_type(last_type);
			count++;
		}
	}
	return count;
}

/* Of plain fields only: one that is wrapped in a repr(C) struct would make it no pair. */
static bool is_pair(Dwarf_Die *type)
{
	Dwarf_Die last;
	bool are_scalars;

	return count_fields(type, &are_scalars, &last) == 2 && are_scalars;
}

static bool is_optional_scalar_or_pair(Dwarf_Die *type)
{
	Dwarf_Die payload;
	bool is_scalar;

	if (starts_with(die_name(type), "Option<"))
		FOR_EACH_CHILD(variant, type)
			if (equals(die_name(variant), "Some") &&
			    count_fields(variant, &is_scalar, &payload) == 1)
				return is_scalar || (is_pair(&payload) &&
				                     size_of_type(&payload) == size_of_type(type));
	return false;
}

enum rust_result rust_result_of(Dwarf_Die *type)
{
	uint64_t size = size_of_type(type), alignment = die_number(type, DW_AT_alignment, 1);

	if (is_of_no_size(type))
		return RUST_RESULT_IN_REGISTERS;
	if (!size || alignment > WORD || (!die_is_aggregate(type) && size > WORD))
		return RUST_RESULT_UNKNOWN;
	if (size > PAIR)
		return RUST_RESULT_IN_MEMORY;
	if (size <= WORD)
		return alignment > 1 || !die_is_aggregate(type) || !survey_of(type).is_irregular
		               ? RUST_RESULT_IN_REGISTERS
		               : RUST_RESULT_UNKNOWN;
	return alignment == WORD && (is_pair(type) || is_optional_scalar_or_pair(type))
	               ? RUST_RESULT_IN_REGISTERS
	               : RUST_RESULT_UNKNOWN;
}

/* Each capture is a variable, whose location leads through the environment. */
static enum storage storage_of_environment(Dwarf_Die *function, Dwarf_Die *environment)
{
	FOR_EACH_CHILD(capture, environment) {
		bool is_borrowed = starts_with(die_name(capture), BORROWED_CAPTURE);
		const char *name = die_name(capture) + (is_borrowed ? strlen(BORROWED_CAPTURE) : 0);

		FOR_EACH_CHILD(variable, function) {
			enum storage storage = dwarf_tag(variable) == DW_TAG_variable &&
			                                       equals(die_name(variable), name)
			                               ? storage_of(variable, is_borrowed)
			                               : STORAGE_UNKNOWN;

			if (storage != STORAGE_UNKNOWN)
				return storage;
		}
	}
	return STORAGE_UNKNOWN;
}

/* The type of the first parameter, or what it points to, if that may be an environment. */
static bool find_listed_environment(Dwarf_Die *function, Dwarf_Die *type)
{
	Dwarf_Die origin = die_origin(function);

	FOR_EACH_CHILD(child, &origin)
		if (dwarf_tag(child) == DW_TAG_formal_parameter)
			return !*die_name(child) && die_type(child, type) &&
			       strstr(die_name(type), "_env#") &&
			       (dwarf_tag(type) != DW_TAG_pointer_type || die_type(type, type));
	return false;
}

struct passing rust_environment_passing(const struct debug_info *info, Dwarf_Die *function)
{
	Dwarf_Die environment, listed;

	/* Closures and the bodies of async code have names like {closure#0}. */
	if (*die_name(function) != '{')
		return in_integer_registers(0);

	bool is_found = debug_info_environment(info, function, &environment);
	if (find_listed_environment(function, &listed))
		return !is_found || die_key(&listed) == die_key(&environment)
		               ? in_integer_registers(0)
		               : unknown;

	enum storage storage =
		is_found ? storage_of_environment(function, &environment) : STORAGE_UNKNOWN;
	if (storage == STORAGE_BEHIND_POINTER)
		return in_integer_registers(WORD);
	return storage == STORAGE_IN_FRAME ? aggregate_passing(&environment, storage) : unknown;
}
