/*
 * The calling convention says where arguments are. But an optimiser may change it for a function
 * whose callers it all knows, and then only the locations in DWARF count.
 */
#include "plan/entry_location.h"
#include "plan/prototype.h"
#include "symbols/demangle.h"

enum {
	WORD = 8,
	LONGEST_ORIGIN_CHAIN = 8
};

struct parameter_list {
	Dwarf_Die items[MAX_ARGUMENTS];
	unsigned count;
	bool has_more;
};

struct description {
	struct prototype_store *store;
	const struct debug_info *info;
	Dwarf_Die function;
	uint64_t address;
	bool is_from_llvm;
	bool is_rust;           /* only its scalars follow the convention */
	bool promotes_floats;   /* a definition in the old style of C */
	bool may_be_rearranged; /* by LLVM, which does not rename such a function */
	bool is_cursor_valid;
	struct argument_cursor cursor;
};

static Dwarf_Die origin_of(Dwarf_Die *die)
{
	Dwarf_Die origin = *die, next;
	Dwarf_Attribute attribute;

	for (int step = 0;
	     step < LONGEST_ORIGIN_CHAIN &&
	     dwarf_formref_die(dwarf_attr(&origin, DW_AT_abstract_origin, &attribute), &next);
	     step++)
		origin = next;
	return origin;
}

static void add_parameter(struct parameter_list *list, Dwarf_Die *child)
{
	if (dwarf_tag(child) != DW_TAG_formal_parameter)
		return;
	if (list->count < MAX_ARGUMENTS)
		list->items[list->count++] = *child;
	else
		list->has_more = true;
}

static void list_parameters(Dwarf_Die *function, struct parameter_list *list)
{
	list->count = 0;
	list->has_more = false;
	FOR_EACH_CHILD(child, function) {
		add_parameter(list, child);
		if (dwarf_tag(child) == DW_TAG_GNU_formal_parameter_pack)
			FOR_EACH_CHILD(packed, child)
				add_parameter(list, packed);
	}
}

static Dwarf_Die *instance_of(Dwarf_Die *declared, struct parameter_list *instances)
{
	for (unsigned i = 0; i < instances->count; i++) {
		Dwarf_Die origin = origin_of(&instances->items[i]);

		if (die_key(&origin) == die_key(declared))
			return &instances->items[i];
	}
	return NULL;
}

/*
 * In the order of the source. A copy of a function may list them in another, and omit some.
 * Those that the compiler adds to constructors and destructors exist only where they are listed.
 */
static void parameters_of(Dwarf_Die *function, struct parameter_list *list)
{
	Dwarf_Die origin = origin_of(function);
	struct parameter_list declared, instances;
	unsigned matched = 0;

	list_parameters(function, list);
	if (die_key(&origin) == die_key(function))
		return;
	instances = *list;
	list_parameters(&origin, &declared);
	list->count = 0;
	for (unsigned i = 0; i < declared.count; i++) {
		Dwarf_Die *parameter = &declared.items[i];
		Dwarf_Die *instance = instance_of(parameter, &instances);

		matched += instance != NULL;
		if (instance || i == 0 || !die_flag(parameter, DW_AT_artificial))
			list->items[list->count++] = instance ? *instance : *parameter;
	}
	if (matched < instances.count && list->count <= instances.count)
		*list = instances;
}

/* Whether a type, as a mangled name spells it, may be that of the parameter. */
static bool may_be_type_of(const char *spelled, Dwarf_Die *parameter)
{
	char last = spelled[strlen(spelled) - 1];
	Dwarf_Die type;

	if (last == '*' || last == '&' || last == ')' || !die_type(parameter, &type))
		return true;

	const char *name = die_name(&type);
	size_t length = strcspn(name, "<");
	if (!length)
		return die_is_struct(&type) || dwarf_tag(&type) == DW_TAG_enumeration_type;
	for (const char *part = spelled; part; part = strchr(part, ':'), part += part != NULL)
		if (strncmp(part, name, length) == 0 && (!part[length] || part[length] == '<'))
			return true;
	return false;
}

/*
 * Unoptimised, clang does not list an unused parameter that is passed by invisible reference. The
 * mangled name has them all. Each gets an entry with no address; false if they cannot be told.
 */
static bool restore_unlisted(const char *symbol, struct parameter_list *list)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const char *spelled[MAX_ARGUMENTS];
	struct parameter_list whole = { 0 };
	unsigned next = 0;

	while (next < list->count && die_flag(&list->items[next], DW_AT_artificial))
		whole.items[whole.count++] = list->items[next++];

	size_t count = demangle_parameters(&text, symbol, spelled, MAX_ARGUMENTS - next);
	/* All parameters of an inherited constructor are artificial. */
	if (next + count <= list->count || (next > 1 && next == list->count))
		return true;
	for (size_t i = 0; i < count; i++, whole.count++)
		if (next < list->count && may_be_type_of(spelled[i], &list->items[next]))
			whole.items[whole.count] = list->items[next++];
	if (next < list->count)
		return false;
	*list = whole;
	return true;
}

static struct passing passing_in(struct description *description, Dwarf_Die *type)
{
	struct passing passing = passing_of(&description->store->passings, description->info, type);

	passing.is_unknown |= description->is_rust && (die_is_struct(type) || passing.size > WORD ||
	                                               dwarf_tag(type) == DW_TAG_array_type);
	return passing;
}

static void describe_result(struct description *description, struct prototype *prototype)
{
	struct placed_value *result = &prototype->result;
	Dwarf_Die type;

	if (!die_type(&description->function, &type))
		return;

	struct passing passing = passing_in(description, &type);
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

/* False if there is no telling where it is. */
static bool place_parameter(struct description *description, Dwarf_Die *parameter,
                            struct passing passing, struct placed_value *value)
{
	struct placed_value located = *value;
	enum location_kind location = locate_at_entry(&description->function, parameter,
	                                              description->address, passing.size, &located);
	bool is_located = location >= LOCATION_FIXED;

	description->is_cursor_valid &= !passing.is_unknown;
	place_by_convention(description, passing, value);
	if (!value->type->size)
		return true;
	if (description->may_be_rearranged)
		description->is_cursor_valid &=
			location == LOCATION_COPY || (is_located && is_same_place(value, &located));
	else if (location == LOCATION_LISTED && !description->is_from_llvm)
		description->is_cursor_valid &= is_same_place(value, &located);
	/*
	 * The callers that LLVM can see stop passing a parameter that is never used, which then has
	 * no location. But neither have many structs that are used.
	 */
	if (description->is_cursor_valid)
		return is_composite(value->type) || dwarf_hasattr(parameter, DW_AT_location) ||
		       !is_optimised_by_llvm(description);

	/* Only whole objects are read through an address. */
	enum value_format format = value->type->format;
	*value = located;
	return is_located &&
	       (located.is_by_reference ? format == VALUE_STRUCT || (format == VALUE_STD_STRING &&
	                                                             passing.is_by_reference)
	                                : !passing.is_by_reference);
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
		passing = passing_in(description, &type);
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
	    value.type == unknown_type(types)) {
		value = (struct placed_value){ .type = unknown_type(types) };
		prototype->lacks_argument = true;
	}
	prototype->arguments[prototype->count++] = value;
}

static bool is_c(int language)
{
	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
}

bool described_prototype(struct prototype_store *store, const struct debug_info *info,
                         const char *symbol, uint64_t address, struct prototype *prototype)
{
	struct description description = { store, info, .address = debug_info_body(info, address) };
	Dwarf_Die *function = &description.function, unit;
	struct parameter_list parameters;

	if (!debug_info_function(info, address, function))
		return false;

	Dwarf_Die origin = origin_of(function);
	int language = dwarf_diecu(&origin, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
	if (language == DW_LANG_Mips_Assembler)
		return false;

	bool is_clone = strstr(symbol, ".isra") || strstr(symbol, ".part") ||
	                strstr(symbol, ".constprop") || strstr(symbol, ".specialized");
	bool is_usual =
		die_number(function, DW_AT_calling_convention, DW_CC_normal) == DW_CC_normal;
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
	if (prototype->result.type && (is_foreign || strstr(symbol, ".part"))) {
		prototype->result.type = NULL;
		prototype->lacks_result = true;
	}
	prototype->may_drop_result =
		is_clone || !is_usual || (description.may_be_rearranged && !description.is_rust);
	parameters_of(function, &parameters);
	if (description.is_from_llvm && !description.is_rust && starts_with(symbol, "_Z") &&
	    dwarf_hasattr_integrate(function, DW_AT_decl_line) &&
	    !is_optimised_by_llvm(&description))
		description.is_cursor_valid &= restore_unlisted(symbol, &parameters);
	prototype->has_more_arguments = parameters.has_more;
	for (unsigned i = 0; i < parameters.count; i++)
		describe_argument(&description, &parameters.items[i], prototype);

	/* With -g1 every function looks as if it had no values. */
	return parameters.count || dwarf_hasattr_integrate(function, DW_AT_type) ||
	       (is_c(language) ? die_flag(function, DW_AT_prototyped) : !die_lacks_types(function));
}
