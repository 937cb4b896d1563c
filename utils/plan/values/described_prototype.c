/*
 * The calling convention says where arguments are. But an optimiser may change it for a function
 * whose callers it all knows, and then only the locations in DWARF count.
 */
#include "plan/values/entry_location.h"
#include "plan/values/parameter_list.h"
#include "plan/values/prototype.h"
#include "plan/values/rust_passing.h"

enum {
	WORD = 8
};

struct description {
	struct prototype_store *store;
	const struct debug_info *info;
	Dwarf_Die function;
	uint64_t address;
	bool is_from_llvm;
	bool is_rust;
	bool is_weak;
	bool promotes_floats;   /* a definition in the old style of C */
	bool may_be_rearranged; /* by LLVM, which does not rename such a function */
	bool is_microsoft;      /* gcc's ms_abi, which shows only in where the parameters are */
	bool is_cursor_valid;
	unsigned position; /* of the parameter at hand, from 0 */
	struct argument_cursor cursor;
};

static struct passing passing_in(struct description *description, Dwarf_Die *type)
{
	return passing_of(&description->store->passings, description->info, type);
}

/* The result is not recorded, but its address may come before the arguments. */
static void skip_rust_result(struct description *description, Dwarf_Die *type)
{
	enum rust_result result = rust_result_of(type);

	if (RESULT_ADDRESS_IS_ARGUMENT) {
		description->is_cursor_valid &= result != RUST_RESULT_UNKNOWN;
		description->cursor.integers = result == RUST_RESULT_IN_MEMORY;
	}
}

static void describe_result(struct description *description, struct prototype *prototype)
{
	struct placed_value *result = &prototype->result;
	Dwarf_Die type;

	if (!die_type(&description->function, &type))
		return;

	struct passing passing = passing_in(description, &type);
	if (description->is_rust &&
	    (die_is_aggregate(&type) || !passing.size || passing.size > WORD)) {
		skip_rust_result(description, &type);
		prototype->lacks_result = true;
		return;
	}
	if (passing.is_unknown || passing.is_complex_extended) {
		description->is_cursor_valid &= !passing.is_unknown;
		prototype->lacks_result = true;
		return;
	}
	result->type = passed_type(&description->store->types, description->info, &type, false);
	if (!passing.is_by_reference)
		result->place_count = (uint8_t)place_result(&passing, result->places);
	result->is_by_reference = passing.is_by_reference || (passing.size && !result->place_count);
	description->cursor.integers = RESULT_ADDRESS_IS_ARGUMENT && result->is_by_reference;
}

static void place_by_convention(struct description *description, struct passing passing,
                                struct placed_value *value)
{
	value->is_by_reference = is_passed_by_address(&passing);
	if (value->is_by_reference)
		passing = scalar_passing(WORD, SCALAR_INTEGER);
	value->place_count = (uint8_t)place_argument(&description->cursor, &passing, value->places);
}

static bool is_same_place(const struct placed_value *left, const struct placed_value *right)
{
	return left->places[0].source == right->places[0].source &&
	       left->places[0].index == right->places[0].index;
}

static bool is_optimised_by_llvm(struct description *description)
{
	return description->is_from_llvm &&
	       (die_flag(&description->function, DW_AT_call_all_calls) ||
	        die_flag(&description->function, DW_AT_GNU_all_call_sites));
}

static bool is_composite(const struct value_type *type)
{
	return type->format == VALUE_STRUCT || type->format == VALUE_ARRAY ||
	       type->format == VALUE_STRING_VIEW;
}

/* Unoptimised, the only location of a `register` parameter is where the prologue moves it. */
static bool holds_on_arrival(struct description *description, enum location_kind location)
{
	return location == LOCATION_LISTED || die_tracks_variables(&description->function);
}

/* For a parameter that the usual convention has in a register, and DWARF elsewhere. */
static bool is_placed_as_microsoft(struct description *description, enum location_kind location,
                                   const struct placed_value *located)
{
	bool is_float = located->type->format == VALUE_FLOAT;
	struct placed_value expected;

	/* The address of the result may come first. */
	for (unsigned word = description->position;
	     word <= description->position + 1 &&
	     place_of_microsoft_word(word, is_float, expected.places);
	     word++)
		if (located->places[0].source == FROM_STACK
		            ? located->places[0].index == word && located->type->size <= WORD
		            : description->is_cursor_valid && is_same_place(&expected, located) &&
		                      holds_on_arrival(description, location))
			return true;
	return false;
}

/* The word that is kept for a register's argument is filled only by the prologue. */
static bool place_as_microsoft(struct description *description, enum location_kind location,
                               struct placed_value *located)
{
	if (located->places[0].source != FROM_STACK)
		return holds_on_arrival(description, location);
	place_of_microsoft_word(located->places[0].index, located->type->format == VALUE_FLOAT,
	                        located->places);
	return located->type->size <= WORD;
}

/* Newer LLVM begins a list of locations only after a patchable entry or the call of __fentry__. */
static enum location_kind locate(struct description *description, Dwarf_Die *parameter,
                                 uint64_t size, struct placed_value *value)
{
	uint64_t address = description->address;
	enum location_kind location =
		locate_at_entry(&description->function, parameter, address, size, value);

	if (location != LOCATION_NONE || !description->is_from_llvm)
		return location;
	return locate_at_entry(&description->function, parameter,
	                       debug_info_past_hook_room(description->info, address), size, value);
}

/* False if there is no telling where it is. */
static bool place_parameter(struct description *description, Dwarf_Die *parameter,
                            struct passing passing, struct placed_value *value)
{
	struct placed_value located = *value;
	enum location_kind location = locate(description, parameter, passing.size, &located);
	bool is_located = location >= LOCATION_FIXED;

	description->is_cursor_valid &= !passing.is_unknown;
	place_by_convention(description, passing, value);
	if (!value->type->size)
		return true;
	if (description->is_rust) {
		/* rustc splits a pair between the last register and the stack, and C does not. */
		description->is_cursor_valid &= passing.size <= WORD || passing.is_by_reference ||
		                                value->places[0].source != FROM_STACK;
		/* Unoptimised, the address is described only once the prologue has run. */
		if (passing.is_by_reference && location == LOCATION_NONE)
			location = LOCATION_COPY;
	}
	if (description->is_microsoft)
		is_located = is_located && place_as_microsoft(description, location, &located);
	else if (is_located && !description->is_from_llvm && !passing.is_unknown &&
	         value->places[0].source != FROM_STACK && !is_same_place(value, &located))
		description->is_microsoft = is_placed_as_microsoft(description, location, &located);
	if (description->may_be_rearranged)
		description->is_cursor_valid &=
			location == LOCATION_COPY || (is_located && is_same_place(value, &located));
	else if (location == LOCATION_LISTED && !description->is_from_llvm)
		description->is_cursor_valid &= is_same_place(value, &located);
	/*
	 * The callers that LLVM can see stop passing a parameter that is never used, which then has
	 * no location. But neither have many structs that are used. A weak function gets them all.
	 */
	if (description->is_cursor_valid)
		return is_composite(value->type) || dwarf_hasattr(parameter, DW_AT_location) ||
		       description->is_weak || !is_optimised_by_llvm(description);

	/* Only whole objects are read through an address. */
	enum value_format format = value->type->format;
	*value = located;
	return is_located &&
	       (located.is_by_reference ? format == VALUE_STRUCT || (format == VALUE_STD_STRING &&
	                                                             passing.is_by_reference)
	                                : !passing.is_by_reference);
}

static bool is_wide_integer(Dwarf_Die *type)
{
	uint64_t encoding = die_number(type, DW_AT_encoding, 0);

	return size_of_type(type) > WORD &&
	       (dwarf_tag(type) == DW_TAG_enumeration_type || encoding == DW_ATE_signed ||
	        encoding == DW_ATE_unsigned);
}

static struct passing argument_passing(struct description *description, Dwarf_Die *parameter,
                                       Dwarf_Die *type)
{
	struct passing passing = passing_in(description, type);

	if (description->is_rust)
		return rust_argument_passing(&description->function, parameter, type, passing);
	passing.is_unknown |= description->is_from_llvm && is_wide_integer(type) &&
	                      may_llvm_misplace_wide_integer(&description->cursor);
	return passing;
}

static void describe_argument(struct description *description, Dwarf_Die *parameter,
                              struct prototype *prototype)
{
	struct type_store *types = &description->store->types;
	struct placed_value value = { 0 };
	struct passing passing = { .is_unknown = true };
	Dwarf_Die type;

	if (!parameter->addr) {
		place_by_convention(description, scalar_passing(WORD, SCALAR_INTEGER), &value);
	} else if (die_type(parameter, &type)) {
		passing = argument_passing(description, parameter, &type);
		value.type = passed_type(types, description->info, &type,
		                         die_flag(parameter, DW_AT_artificial));
	}
	if (value.type && description->promotes_floats && value.type->format == VALUE_FLOAT &&
	    passing.size == sizeof(float)) {
		value.type = plain_type(types, VALUE_FLOAT, sizeof(double));
		passing = scalar_passing(sizeof(double), SCALAR_FLOAT);
	}
	description->is_cursor_valid &= value.type || !parameter->addr;
	if (!value.type || !place_parameter(description, parameter, passing, &value) ||
	    value.type == unknown_type(types) ||
	    (is_rust_string(value.type) && value.place_count != 2)) {
		value = (struct placed_value){ .type = unknown_type(types) };
		prototype->lacks_argument = true;
	}
	prototype->arguments[prototype->count++] = value;
}

static void skip_rust_environment(struct description *description)
{
	struct passing passing =
		rust_environment_passing(description->info, &description->function);

	description->is_cursor_valid &= !passing.is_unknown;
	place_by_convention(description, passing, &(struct placed_value){ 0 });
}

static void describe_arguments(struct description *description, struct parameter_list *parameters,
                               struct prototype *prototype)
{
	prototype->count = 0;
	prototype->lacks_argument = false;
	prototype->has_more_arguments = parameters->has_more;
	for (description->position = 0; description->position < parameters->count;
	     description->position++)
		describe_argument(description, &parameters->items[description->position],
		                  prototype);
}

/* What all conventions return in the same register. */
static bool is_plain_result(const struct placed_value *result)
{
	return !result->is_by_reference && !is_composite(result->type) &&
	       result->type->size <= WORD;
}

static bool is_c(int language)
{
	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
}

/* LTO's units have a language of their own, and those that dwz makes have none. */
static int language_of(Dwarf_Die *function)
{
	Dwarf_Die origin = die_origin(function), unit;
	int language = dwarf_diecu(&origin, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;

	return language < 0 && dwarf_diecu(function, &unit, NULL, NULL) ? dwarf_srclang(&unit)
	                                                                : language;
}

bool described_prototype(struct prototype_store *store, const struct debug_info *info,
                         const char *symbol, uint64_t address, bool is_weak,
                         struct prototype *prototype)
{
	struct description description = { store, info, .address = debug_info_body(info, address),
		                           .is_weak = is_weak };
	Dwarf_Die *function = &description.function;
	struct parameter_list parameters;

	if (!debug_info_function(info, address, function))
		return false;

	int language = language_of(function);
	if (language == DW_LANG_Mips_Assembler)
		return false;

	/* Their parameters may have changed; a .lto_priv or .llvm copy is only renamed. */
	bool is_clone = strstr(symbol, ".isra") || strstr(symbol, ".part") ||
	                strstr(symbol, ".constprop") || strstr(symbol, ".specialized");
	uint64_t convention = die_number(function, DW_AT_calling_convention, DW_CC_normal);
	bool is_usual = convention == DW_CC_normal;
	bool is_foreign = language == DW_LANG_Go || language == DW_LANG_Fortran90 ||
	                  language == DW_LANG_Fortran95 || language == DW_LANG_Fortran08;

	description.is_from_llvm = die_is_from_llvm(function);
	description.is_rust = language == DW_LANG_Rust;
	description.promotes_floats = is_c(language) && !die_flag(function, DW_AT_prototyped);
	description.may_be_rearranged =
		description.is_rust ||
		(is_optimised_by_llvm(&description) && !die_flag(function, DW_AT_external));
	description.is_cursor_valid = is_usual && !is_clone && !is_foreign;

	*prototype = (struct prototype){ 0 };
	describe_result(&description, prototype);
	prototype->may_drop_result =
		is_clone || !is_usual || (description.may_be_rearranged && !description.is_rust);
	if (description.is_rust)
		skip_rust_environment(&description);
	parameters_of(function, &parameters);
	if (description.is_from_llvm && !description.is_rust && starts_with(symbol, "_Z") &&
	    die_has(function, DW_AT_decl_line) && !is_optimised_by_llvm(&description))
		description.is_cursor_valid &= restore_unlisted(symbol, &parameters);
	describe_arguments(&description, &parameters, prototype);
	if (description.is_microsoft) {
		description.is_cursor_valid = false;
		describe_arguments(&description, &parameters, prototype);
	}

	bool has_other_convention = description.is_microsoft || convention >= DW_CC_lo_user;
	if (prototype->result.type &&
	    (is_foreign || strstr(symbol, ".part") ||
	     (has_other_convention && !is_plain_result(&prototype->result)))) {
		prototype->result.type = NULL;
		prototype->lacks_result = true;
	}

	/* With -g1 every function looks as if it had no values. */
	return parameters.count || die_has(function, DW_AT_type) ||
	       (is_c(language) ? die_flag(function, DW_AT_prototyped) : !die_lacks_types(function));
}
