#include "symbols/debug_types.h"

#include "abi.h"

enum {
	WORD = 8,
	SHOWN_LEVELS = 5, /* one more level for a pointer must fit in MAX_TYPE_NESTING */
	MAX_FIELDS = 64,
	MAX_DIMENSIONS = 8,
	STRING_VIEW_SIZE = 16,
	VECTOR_SIZE = 24,

	/*
	 * A key is an entry's address. Its top byte is free, and holds the nesting level or one of
	 * the KEY_ values.
	 */
	KEY_SHIFT = 56,
	KEY_POINTER = SHOWN_LEVELS + 1,
	KEY_PLAIN,
	KEY_STRING,
	KEY_REFERENCE,
};

void type_store_free(struct type_store *store)
{
	pool_free(&store->pool);
	map_free(&store->of_entries);
}

struct value_type *keep_type(struct type_store *store, struct value_type type)
{
	struct value_type *kept = pool_copy(&store->pool, &type, sizeof(type));

	store->failed |= !kept;
	return store->failed ? NULL : kept;
}

static uint64_t key_of(uint64_t subject, uint64_t kind)
{
	return subject | kind << KEY_SHIFT;
}

static struct value_type *recall(const struct type_store *store, uint64_t key)
{
	return (struct value_type *)map_get(&store->of_entries, key);
}

static struct value_type *remember(struct type_store *store, uint64_t key, struct value_type *type)
{
	store->failed |= !type || !map_set(&store->of_entries, key, (uintptr_t)type);
	return type;
}

struct value_type *plain_type(struct type_store *store, enum value_format format, uint32_t size)
{
	uint64_t key = key_of((uint64_t)format << 32 | size, KEY_PLAIN);
	struct value_type type = { format, size,
		                   .name = format == VALUE_STRUCT && !size ? UNKNOWN_VALUE : "" };

	/* In an option, 80 bits always means a long double. */
	if (format == VALUE_FLOAT &&
	    (size == QUAD_SIZE || (size > sizeof(double) && !LONG_DOUBLE_IS_EXTENDED)))
		type = (struct value_type){ format, QUAD_SIZE, .name = QUAD_NAME };
	return recall(store, key) ? recall(store, key)
	                          : remember(store, key, keep_type(store, type));
}

struct value_type *string_type(struct type_store *store, enum value_format format, uint32_t size,
                               struct string_kind kind)
{
	uint64_t key =
		key_of((uint64_t)format << 32 | size << 16 | kind.form << 8 | (uint8_t)*kind.prefix,
	               KEY_STRING);
	struct value_type type = { format, size, kind.prefix, .form = (uint8_t)kind.form };

	return recall(store, key) ? recall(store, key)
	                          : remember(store, key, keep_type(store, type));
}

struct value_type *unknown_type(struct type_store *store)
{
	return plain_type(store, VALUE_STRUCT, 0);
}

static bool is_pointer(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
	       tag == DW_TAG_rvalue_reference_type;
}

static uint64_t length_of_range(Dwarf_Die *range)
{
	return die_number(range, DW_AT_count, die_number(range, DW_AT_upper_bound, UINT64_MAX) + 1);
}

/* libdw cannot follow every reference to an element's type: see follow() in die.c. */
uint64_t size_of_type(Dwarf_Die *type)
{
	Dwarf_Die inner = *type, target;
	Dwarf_Word size, count = 1;

	for (int level = 0; level < MAX_DIMENSIONS && dwarf_tag(&inner) == DW_TAG_array_type &&
	                    !dwarf_hasattr(&inner, DW_AT_byte_size);
	     level++) {
		FOR_EACH_CHILD(range, &inner)
			if (dwarf_tag(range) == DW_TAG_subrange_type)
				count = MIN(count * MIN(length_of_range(range), UINT32_MAX),
				            UINT32_MAX);
		if (!die_type(&inner, &inner))
			return 0;
	}
	if (dwarf_tag(&inner) == DW_TAG_ptr_to_member_type)
		size = die_type(&inner, &target) && dwarf_tag(&target) == DW_TAG_subroutine_type
		               ? 2 * WORD
		               : WORD;
	else if (dwarf_tag(&inner) == DW_TAG_unspecified_type)
		size = strstr(die_name(&inner), "nullptr") ? WORD : 0;
	else if (dwarf_aggregate_size(&inner, &size) != 0)
		return 0;
	return size <= INT32_MAX && count * size <= INT32_MAX ? count * size : 0;
}

bool is_extended_float(Dwarf_Die *type)
{
	const char *name = die_name(type);

	/* clang calls every complex type just "complex". */
	return LONG_DOUBLE_IS_EXTENDED &&
	       (strstr(name, "long double") || strstr(name, "_Float64x") ||
	        equals(name, "__float80") || (equals(name, "complex") && size_of_type(type) == 32));
}

bool is_field(Dwarf_Die *child)
{
	return dwarf_tag(child) == DW_TAG_inheritance ||
	       (dwarf_tag(child) == DW_TAG_member && !dwarf_hasattr(child, DW_AT_declaration));
}

int64_t field_offset(Dwarf_Die *field)
{
	Dwarf_Attribute attribute;
	Dwarf_Word bytes = 0;
	Dwarf_Sword from_top;
	Dwarf_Op *steps;
	size_t count;

	if (dwarf_hasattr(field, DW_AT_data_bit_offset))
		return (int64_t)die_number(field, DW_AT_data_bit_offset, UINT64_MAX);
	if (dwarf_attr(field, DW_AT_data_member_location, &attribute) &&
	    dwarf_formudata(&attribute, &bytes) != 0) {
		if (dwarf_getlocation(&attribute, &steps, &count) != 0 || count != 1 ||
		    steps->atom != DW_OP_plus_uconst)
			return -1;
		bytes = steps->number;
	}
	/* The older DW_AT_bit_offset counts from the top bit of the storage unit. */
	if (dwarf_formsdata(dwarf_attr(field, DW_AT_bit_offset, &attribute), &from_top) == 0)
		return (int64_t)(8 * (bytes + die_number(field, DW_AT_byte_size, 0)) -
		                 (uint64_t)from_top - die_number(field, DW_AT_bit_size, 0));
	return (int64_t)(8 * bytes);
}

/* Returns the name without template arguments, which would bury the values. */
static const char *short_name(struct type_store *store, Dwarf_Die *type)
{
	const char *name = die_name(type);
	char *cut = pool_printf(&store->pool, "%.*s", (int)strcspn(name, "<"), name);

	store->failed |= !cut;
	return cut;
}

static struct value_type *opaque_type(struct type_store *store, Dwarf_Die *type)
{
	return keep_type(store, (struct value_type){ VALUE_STRUCT, (uint32_t)size_of_type(type),
	                                             .name = short_name(store, type) });
}

static bool is_plain_char(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_base_type &&
	       (equals(die_name(type), "char") || equals(die_name(type), "char8_t"));
}

static struct value_type *pair_type(struct type_store *store, struct value_type *half,
                                    const char *first, const char *second)
{
	if (!half)
		return NULL;

	struct member members[] = { { first, 0, 0, half }, { second, 8LL * half->size, 0, half } };
	struct member *kept = pool_copy(&store->pool, members, sizeof(members));
	store->failed |= !kept;
	return keep_type(store, (struct value_type){ VALUE_STRUCT, 2 * half->size, "",
	                                             .members = kept, .member_count = 2 });
}

static struct value_type *base_type(struct type_store *store, Dwarf_Die *type)
{
	uint32_t size = (uint32_t)size_of_type(type);
	uint64_t encoding = die_number(type, DW_AT_encoding, 0);
	uint32_t part = encoding == DW_ATE_complex_float ? size / 2 : size;

	if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float) {
		if (part != sizeof(float) && part != sizeof(double) && part != QUAD_SIZE)
			return opaque_type(store, type);

		struct value_type *number =
			is_extended_float(type)
				? keep_type(store,
		                            (struct value_type){ VALUE_FLOAT, part, .name = "" })
				: plain_type(store, VALUE_FLOAT, part);
		return part == size ? number : pair_type(store, number, "re", "im");
	}
	if (!size || size > 2 * WORD || encoding == DW_ATE_decimal_float)
		return opaque_type(store, type);
	if (size > WORD)
		return pair_type(store, plain_type(store, VALUE_HEX, WORD), "low", "high");
	if (encoding == DW_ATE_boolean)
		return plain_type(store, VALUE_BOOL, size);
	if (is_plain_char(type))
		return size > 1 ? keep_type(store, (struct value_type){ VALUE_CHAR, size,
		                                                        .name = CODE_POINT_NAME })
		                : plain_type(store, VALUE_CHAR, size);
	return plain_type(store,
	                  encoding == DW_ATE_signed || encoding == DW_ATE_signed_char
	                          ? VALUE_SIGNED
	                          : VALUE_UNSIGNED,
	                  size);
}

typedef ARRAY(struct member) member_list;

/* Takes over the list of members, and frees it. */
static struct value_type *type_with_members(struct type_store *store, Dwarf_Die *type,
                                            enum value_format format, member_list *members)
{
	struct member *kept = members->count ? pool_copy(&store->pool, members->items,
	                                                 members->count * sizeof(*kept))
	                                     : NULL;

	store->failed |= members->count && !kept;
	free(members->items);
	return keep_type(store, (struct value_type){ format, (uint32_t)size_of_type(type),
	                                             short_name(store, type), .members = kept,
	                                             .member_count = (uint32_t)members->count });
}

static struct value_type *enum_type(struct type_store *store, Dwarf_Die *type)
{
	member_list members = { 0 };

	if (!size_of_type(type) || size_of_type(type) > WORD)
		return opaque_type(store, type);
	/*
	 * Only a signed DWARF form can hold a negative value, and reading it as unsigned keeps its
	 * sign bits.
	 */
	FOR_EACH_CHILD(child, type)
		if (dwarf_tag(child) == DW_TAG_enumerator)
			store->failed |= !ARRAY_PUSH(
				&members, (struct member){ die_name(child),
			                                   .value = (int64_t)die_number(
								   child, DW_AT_const_value, 0) });
	return type_with_members(store, type, VALUE_ENUM, &members);
}

static struct value_type *type_at_level(struct type_store *store, Dwarf_Die *type, unsigned level);

static bool is_empty_struct(const struct value_type *type)
{
	return type->format == VALUE_STRUCT && !type->size;
}

static struct value_type *struct_type(struct type_store *store, Dwarf_Die *type, unsigned level)
{
	member_list members = { 0 };
	bool is_empty = true;

	FOR_EACH_CHILD(child, type) {
		Dwarf_Die part;

		is_empty &= dwarf_tag(child) != DW_TAG_variant_part;
		if (!is_field(child) || !die_type(child, &part))
			continue;

		struct member field = { die_name(child), field_offset(child),
			                (uint32_t)die_number(child, DW_AT_bit_size, 0),
			                type_at_level(store, &part, level + 1) };
		if (!field.type ||
		    (dwarf_tag(child) == DW_TAG_inheritance && is_empty_struct(field.type)))
			continue;
		is_empty = false;
		if (field.value >= 0 && field.bit_size <= 64 && members.count < MAX_FIELDS &&
		    !die_flag(child, DW_AT_artificial))
			store->failed |= !ARRAY_PUSH(&members, field);
	}

	struct value_type *made = type_with_members(store, type, VALUE_STRUCT, &members);
	if (made && is_empty && made->size == 1)
		made->size = 0;
	return made;
}

static struct value_type *array_type(struct type_store *store, Dwarf_Die *type, unsigned level)
{
	uint64_t counts[MAX_DIMENSIONS];
	unsigned dimensions = 0;
	Dwarf_Die element;

	FOR_EACH_CHILD(range, type)
		if (dwarf_tag(range) == DW_TAG_subrange_type && dimensions < MAX_DIMENSIONS)
			counts[dimensions++] = length_of_range(range);
	if (!dimensions || level + dimensions > SHOWN_LEVELS || !die_type(type, &element))
		return opaque_type(store, type);

	struct value_type *made = type_at_level(store, &element, level + dimensions);
	while (made && dimensions--)
		made = keep_type(store,
		                 (struct value_type){ VALUE_ARRAY,
		                                      (uint32_t)(counts[dimensions] * made->size),
		                                      "", .element = made });
	return made;
}

/* Of the elements, only the size matters. NULL if it is no vector. */
static struct value_type *vector_type(struct type_store *store, Dwarf_Die *type)
{
	Dwarf_Die element;

	if (!as_std_vector(&store->info->std_types, type, &element) ||
	    size_of_type(type) != VECTOR_SIZE || !size_of_type(&element))
		return NULL;
	return keep_type(store, (struct value_type){ VALUE_STRUCT, VECTOR_SIZE, "vector",
	                                             .element = opaque_type(store, &element) });
}

static struct value_type *make_type(struct type_store *store, Dwarf_Die *type, unsigned level)
{
	const struct string_kind string = as_std_string(&store->info->std_types, type);
	struct value_type *vector = vector_type(store, type);
	int tag = dwarf_tag(type);

	if (string.prefix)
		return string_type(store, VALUE_STD_STRING, string_object_size(string.form),
		                   string);
	if (vector)
		return vector;
	if (is_pointer(type) || (tag == DW_TAG_unspecified_type && size_of_type(type)))
		return plain_type(store, VALUE_ADDRESS, WORD);
	if (tag == DW_TAG_ptr_to_member_type && size_of_type(type) == WORD)
		return plain_type(store, VALUE_SIGNED, WORD);
	if (tag == DW_TAG_enumeration_type)
		return enum_type(store, type);
	if (tag == DW_TAG_base_type)
		return base_type(store, type);
	if (!size_of_type(type) && dwarf_hasattr(type, DW_AT_declaration))
		return unknown_type(store);
	if (tag == DW_TAG_array_type)
		return array_type(store, type, level);
	return die_is_struct(type) && level < SHOWN_LEVELS ? struct_type(store, type, level)
	                                                   : opaque_type(store, type);
}

static struct value_type *type_at_level(struct type_store *store, Dwarf_Die *type, unsigned level)
{
	uint64_t key =
		key_of(die_key(type), dwarf_tag(type) == DW_TAG_enumeration_type ? 0 : level);

	return recall(store, key) ? recall(store, key)
	                          : remember(store, key, make_type(store, type, level));
}

struct value_type *stored_type(struct type_store *store, const struct debug_info *info,
                               Dwarf_Die *type)
{
	store->info = info;
	return type_at_level(store, type, 0);
}

static bool is_rust_string_slice(Dwarf_Die *type)
{
	if (!equals(die_name(type), "&str") && !equals(die_name(type), "&mut str"))
		return false;
	FOR_EACH_CHILD(child, type)
		if (is_field(child))
			return equals(die_name(child), "data_ptr") && field_offset(child) == 0;
	return false;
}

static struct value_type *pointer_type(struct type_store *store, Dwarf_Die *target,
                                       bool shows_address)
{
	uint64_t key = key_of(die_key(target), shows_address ? KEY_POINTER : KEY_REFERENCE);
	struct value_type *element = type_at_level(store, target, 0);

	if (!element || !element->size)
		return plain_type(store, VALUE_SYMBOL, WORD);
	if (recall(store, key))
		return recall(store, key);
	return remember(store, key,
	                keep_type(store, (struct value_type){ VALUE_POINTER, WORD,
	                                                      shows_address ? "" : REFERENCE_NAME,
	                                                      .element = element }));
}

struct value_type *passed_type(struct type_store *store, const struct debug_info *info,
                               Dwarf_Die *type, bool is_this)
{
	bool is_reference = dwarf_tag(type) != DW_TAG_pointer_type;
	struct string_kind string;
	Dwarf_Die target, element;

	store->info = info;
	if ((string = as_std_string(&info->std_types, type)).prefix)
		return string_type(store, VALUE_STD_STRING, WORD, string);
	if ((string = as_string_view(type)).prefix)
		return string_type(store, VALUE_STRING_VIEW, STRING_VIEW_SIZE, string);
	if (is_rust_string_slice(type))
		return string_type(store, VALUE_STRING_VIEW, STRING_VIEW_SIZE,
		                   (struct string_kind){ STRING_LLVM, RUST_STRING_NAME });
	if (!is_pointer(type))
		return type_at_level(store, type, 0);
	if (!die_type(type, &target) || dwarf_tag(&target) == DW_TAG_subroutine_type)
		return plain_type(store, VALUE_SYMBOL, WORD);
	if ((string = as_c_string(type)).prefix)
		return string_type(store, VALUE_STRING, WORD, string);
	if (!is_this && (is_reference || store->follows_pointers) &&
	    (string = as_std_string(&info->std_types, &target)).prefix)
		return string_type(store, VALUE_STD_STRING, WORD, string);
	if (is_reference && as_std_vector(&info->std_types, &target, &element) &&
	    size_of_type(&element))
		return pointer_type(store, &target, false);
	return store->follows_pointers ? pointer_type(store, &target, true)
	                               : plain_type(store, VALUE_SYMBOL, WORD);
}
