#include "plan/values/passing.h"

#include "symbols/debug_types.h"

enum {
	WORD = 8,
	MAX_VECTOR_SIZE = 16,
	DEEPEST_TYPE = 128
};

struct classifier {
	struct passing_cache *cache;
	const struct debug_info *info;
	unsigned depth;
};

static const struct passing unknown = { .alignment = 1, .is_unknown = true };

void passing_cache_free(struct passing_cache *cache)
{
	pool_free(&cache->pool);
	map_free(&cache->of_entries);
}

static void add_part(struct passing *whole, const struct passing *part, uint64_t offset)
{
	whole->alignment = MAX(whole->alignment, part->alignment);
	whole->is_by_reference |= part->is_by_reference;
	whole->is_unknown |= part->is_unknown;
	whole->has_misaligned_field |= part->has_misaligned_field;
	for (uint64_t i = 0; offset + i < MAX_IN_REGISTERS && i < MAX_IN_REGISTERS; i++)
		whole->byte_classes[offset + i] =
			merged_class(whole->byte_classes[offset + i], part->byte_classes[i]);
}

static struct passing repeated(const struct passing *element, uint64_t size)
{
	struct passing whole = { size, .alignment = element->alignment };

	for (uint64_t at = 0; at < MIN(size, MAX_IN_REGISTERS); at += MAX(element->size, 1))
		add_part(&whole, element, at);
	return whole;
}

static struct passing of_base_type(Dwarf_Die *type, uint64_t size)
{
	uint64_t encoding = die_number(type, DW_AT_encoding, 0);
	enum scalar_kind of_floats = is_extended_float(type) ? SCALAR_EXTENDED : SCALAR_FLOAT;

	if (encoding == DW_ATE_complex_float) {
		struct passing half = scalar_passing(size / 2, of_floats);
		struct passing whole = repeated(&half, size);

		whole.is_complex_extended = of_floats == SCALAR_EXTENDED;
		return whole;
	}
	return scalar_passing(size, encoding == DW_ATE_float || encoding == DW_ATE_decimal_float
	                                    ? of_floats
	                                    : SCALAR_INTEGER);
}

static bool is_named_after(Dwarf_Die *method, Dwarf_Die *class)
{
	const char *name = die_name(method), *class_name = die_name(class);

	return *name && strlen(name) == strcspn(class_name, "<") && starts_with(class_name, name);
}

/* If a method's first parameter is a reference to its own class, the tag of that; else 0. */
static int reference_taken(Dwarf_Die *method, Dwarf_Die *class, bool *takes_more)
{
	Dwarf_Die reference, target;
	int tag = 0;

	*takes_more = false;
	FOR_EACH_CHILD(child, method) {
		if (dwarf_tag(child) != DW_TAG_formal_parameter ||
		    die_flag(child, DW_AT_artificial))
			continue;
		if (tag)
			*takes_more = true;
		else if (die_type(child, &reference) && die_type(&reference, &target) &&
		         die_key(&target) == die_key(class))
			tag = dwarf_tag(&reference);
		else
			return 0;
	}
	return tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type ? tag : 0;
}

/* What gcc leaves to the reader: whether the class itself is "non-trivial for calls". */
static void judge_methods(Dwarf_Die *class, struct passing *passing)
{
	bool has_deleted = false, has_trivial = false, may_copy = false, takes_more;

	FOR_EACH_CHILD(child, class) {
		passing->is_by_reference |=
			die_number(child, DW_AT_virtuality, 0) != DW_VIRTUALITY_none;
		if (dwarf_tag(child) != DW_TAG_subprogram)
			continue;

		int reference = reference_taken(child, class, &takes_more);
		bool constructs = reference && is_named_after(child, class);
		bool copies = constructs && !takes_more;
		bool is_deleted = die_flag(child, DW_AT_deleted);
		bool is_declared = !die_flag(child, DW_AT_artificial);
		bool is_provided = is_declared && !is_deleted &&
		                   die_number(child, DW_AT_defaulted, 0) != DW_DEFAULTED_in_class;

		passing->is_by_reference |= is_provided && (copies || *die_name(child) == '~');
		has_trivial |= copies && !is_deleted;
		may_copy |= constructs && takes_more;

		/* Declaring a move assignment deletes the implicit copy constructor. */
		has_deleted |= (copies && is_deleted) ||
		               (is_declared && reference == DW_TAG_rvalue_reference_type &&
		                equals(die_name(child), "operator="));
	}
	passing->is_by_reference |= has_deleted && !has_trivial;

	/* It is a copy constructor if its other parameters have defaults, which DWARF omits. */
	passing->is_unknown |= may_copy && !has_trivial;
}

static struct passing classify(struct classifier *classifier, Dwarf_Die *type);

static void add_field(struct classifier *classifier, struct passing *whole, Dwarf_Die *field)
{
	Dwarf_Die type;
	int64_t offset = field_offset(field);
	uint64_t bits = die_number(field, DW_AT_bit_size, 0);
	struct passing part = die_type(field, &type) ? classify(classifier, &type) : unknown;

	if (offset < 0) {
		whole->is_unknown = true;
		return;
	}
	if (bits)
		part = scalar_passing((offset % 8 + bits + 7) / 8, SCALAR_INTEGER);
	if (bits || (uint64_t)offset / 8 % part.alignment) {
		whole->has_misaligned_field |= !bits;
		part.alignment = 1;
	}

	/* The struct may be packed more tightly than its member asks. */
	uint64_t asked = die_number(field, DW_AT_alignment, 0);
	if (asked && (uint64_t)offset / 8 % asked == 0 && whole->size % asked == 0)
		part.alignment = MAX(part.alignment, asked);
	add_part(whole, &part, (uint64_t)offset / 8);
}

static struct passing of_struct(struct classifier *classifier, Dwarf_Die *type, uint64_t size)
{
	struct passing whole = { size, .alignment = 1 };
	uint64_t convention = die_number(type, DW_AT_calling_convention, 0);

	/* gcc leaves out only the classes with a virtual table; clang leaves out others too. */
	if (dwarf_hasattr(type, DW_AT_declaration)) {
		bool may_be_from_llvm = *die_unit_text(type, DW_AT_producer)
		                                ? die_is_from_llvm(type)
		                                : classifier->info->has_llvm_units;

		whole.is_by_reference = as_std_string(&classifier->info->std_types, type).prefix ||
		                        !may_be_from_llvm;
		whole.is_unknown = !whole.is_by_reference;
		return whole;
	}
	FOR_EACH_CHILD(child, type)
		if (is_field(child))
			add_field(classifier, &whole, child);
	if (convention)
		whole.is_by_reference = convention == DW_CC_pass_by_reference;
	else
		judge_methods(type, &whole);
	whole.is_unknown &= !whole.is_by_reference;
	if (OWN_ALIGNMENT_COUNTS)
		whole.alignment = MAX(whole.alignment, die_number(type, DW_AT_alignment, 1));
	return whole;
}

static struct passing of_array(struct classifier *classifier, Dwarf_Die *type, uint64_t size)
{
	Dwarf_Die element;

	/* Where a wide vector goes depends on the compiler's options. */
	if (die_flag(type, DW_AT_GNU_vector))
		return size == WORD || size == MAX_VECTOR_SIZE ? scalar_passing(size, SCALAR_VECTOR)
		                                               : unknown;

	struct passing part = die_type(type, &element) ? classify(classifier, &element) : unknown;
	return repeated(&part, size);
}

static struct passing of_entry(struct classifier *classifier, Dwarf_Die *type)
{
	uint64_t size = size_of_type(type);
	int tag = dwarf_tag(type);

	if (die_is_struct(type))
		return of_struct(classifier, type, size);
	if (tag == DW_TAG_array_type)
		return of_array(classifier, type, size);
	if (!size)
		return unknown;
	if (tag == DW_TAG_base_type)
		return of_base_type(type, size);

	struct passing passing = scalar_passing(size, SCALAR_INTEGER);
	if (tag != DW_TAG_enumeration_type)
		passing.alignment = MIN(size, WORD);
	return passing;
}

/* While a type is worked out it counts as unknown, which ends any cycle in damaged DWARF. */
static struct passing classify(struct classifier *classifier, Dwarf_Die *type)
{
	struct passing_cache *cache = classifier->cache;
	struct passing *known = (struct passing *)map_get(&cache->of_entries, die_key(type));

	if (known)
		return *known;
	known = pool_copy(&cache->pool, &unknown, sizeof(unknown));
	if (!known || classifier->depth == DEEPEST_TYPE ||
	    !map_set(&cache->of_entries, die_key(type), (uintptr_t)known))
		return unknown;
	classifier->depth++;
	*known = of_entry(classifier, type);
	classifier->depth--;
	return *known;
}

struct passing passing_of(struct passing_cache *cache, const struct debug_info *info,
                          Dwarf_Die *type)
{
	return classify(&(struct classifier){ cache, info, 0 }, type);
}
