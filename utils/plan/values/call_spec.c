#include "plan/values/call_spec.h"

static bool is_on_stack(const struct placed_value *value)
{
	return value->place_count && value->places[0].source == FROM_STACK;
}

static bool is_aggregate(const struct value_type *type)
{
	return type->format == VALUE_STRUCT || type->format == VALUE_ARRAY;
}

struct passing passing_of_format(const struct value_type *type)
{
	struct passing passing =
		scalar_passing(type->size, type->format != VALUE_FLOAT ? SCALAR_INTEGER
	                                   : is_extended_type(type)    ? SCALAR_EXTENDED
	                                                               : SCALAR_FLOAT);

	if (type->format != VALUE_FLOAT)
		passing.alignment = 1;
	return passing;
}

void place_result_by_format(struct placed_value *result)
{
	struct passing passing = passing_of_format(result->type);

	result->place_count = (uint8_t)place_result(&passing, result->places);
	result->is_by_reference = passing.size && !result->place_count;
}

static void find_inner_strings(struct inner_strings *found, const struct value_type *type,
                               uint64_t offset)
{
	if (type->format == VALUE_STD_STRING && offset + type->size <= MAX_POINTEE_SIZE &&
	    found->count < MAX_INNER_STRINGS)
		found->items[found->count++] = (struct inner_string){ type, (uint32_t)offset };
	for (uint32_t i = 0; type->format == VALUE_STRUCT && i < type->member_count; i++)
		if (offset + (uint64_t)type->members[i].value / 8 < MAX_POINTEE_SIZE)
			find_inner_strings(found, type->members[i].type,
			                   offset + (uint64_t)type->members[i].value / 8);
	for (uint64_t at = 0;
	     type->format == VALUE_ARRAY && type->element->size >= sizeof(uint64_t) &&
	     at < type->size && offset + at < MAX_POINTEE_SIZE;
	     at += type->element->size)
		find_inner_strings(found, type->element, offset + at);
}

struct inner_strings inner_strings_of(const struct value_type *type)
{
	struct inner_strings found = { .count = 0 };

	if (type->format == VALUE_POINTER || is_aggregate(type))
		find_inner_strings(&found, type->format == VALUE_POINTER ? type->element : type, 0);
	return found;
}

void settle_capture(struct placed_value *argument)
{
	enum value_format format = argument->type->format;

	argument->has_blob = is_string_format(format) || format == VALUE_POINTER ||
	                     argument->is_by_reference ||
	                     (is_aggregate(argument->type) && is_on_stack(argument));
	if (argument->has_blob)
		argument->plain_words = format == VALUE_STRING_VIEW;
	else
		argument->plain_words = is_on_stack(argument)
		                                ? (uint8_t)((argument->type->size + 7) / 8)
		                                : argument->place_count;
}

static struct capture capture_word(const struct placed_value *value, unsigned word)
{
	if (is_on_stack(value))
		return (struct capture){ .source = FROM_STACK,
			                 .index = (uint16_t)(value->places[0].index + word) };
	return (struct capture){ .source = value->places[word].source,
		                 .index = value->places[word].index };
}

bool add_captures(capture_list *captures, const struct placed_value *argument, uint32_t max_string)
{
	const struct value_type *type = argument->type;
	unsigned words = argument->plain_words;

	/* The runtime takes the length of a view before its address. */
	const bool is_swapped =
		type->format == VALUE_STRING_VIEW && view_has_address_first(type->form);

	for (unsigned word = 0; word < words; word++)
		if (!ARRAY_PUSH(captures, capture_word(argument, word ^ is_swapped)))
			return false;
	if (!argument->has_blob)
		return true;

	struct capture blob = capture_word(argument, words ^ is_swapped);
	blob.size = (uint16_t)max_string;
	blob.form = type->form;
	if (type->format == VALUE_STRING) {
		blob.kind = CAPTURE_STRING;
	} else if (type->format == VALUE_STD_STRING) {
		blob.kind = CAPTURE_STD_STRING;
	} else if (type->format == VALUE_STRING_VIEW) {
		blob.kind = CAPTURE_COUNTED;
	} else {
		blob.kind = CAPTURE_POINTEE;
		blob.size = (uint16_t)MIN(type->format == VALUE_POINTER ? type->element->size
		                                                        : type->size,
		                          MAX_POINTEE_SIZE);
		if (type->format != VALUE_POINTER && !argument->is_by_reference)
			blob.source = FROM_STACK_ADDRESS;
	}
	if (!ARRAY_PUSH(captures, blob))
		return false;

	const struct inner_strings strings = inner_strings_of(type);
	blob.kind = CAPTURE_STD_STRING;
	blob.size = (uint16_t)MIN(max_string, MAX_POINTEE_SIZE);
	for (unsigned i = 0; i < strings.count; i++) {
		blob.form = strings.items[i].type->form;
		blob.offset = (uint8_t)strings.items[i].offset;
		if (!ARRAY_PUSH(captures, blob))
			return false;
	}
	return true;
}

unsigned result_parts_of(const struct placed_value *result)
{
	unsigned parts = 0;

	if (!result->type)
		return 0;
	if (is_string_format(result->type->format))
		return (unsigned)result->type->form << RESULT_FORM_SHIFT |
		       (result->type->format == VALUE_STRING       ? RESULT_STRING
		        : result->type->format == VALUE_STD_STRING ? RESULT_STD_STRING
		                                                   : RESULT_STRING_VIEW);
	if (result->type->format == VALUE_POINTER || result->is_by_reference)
		return RESULT_POINTEE;
	for (const struct place *place = result->places;
	     place < result->places + result->place_count; place++) {
		if (place->source == FROM_INTEGER_REGISTER)
			parts |= place->index ? RESULT_INTEGER | RESULT_SECOND_INTEGER
			                      : RESULT_INTEGER;
		else
			parts |= place->source == FROM_VECTOR_REGISTER ? RESULT_VECTORS
			                                               : RESULT_LONG_DOUBLE;
	}
	return parts ? parts : RESULT_INTEGER;
}

unsigned leading_registers_of(const struct call_spec *spec)
{
	unsigned count = 0;

	for (uint32_t i = 0; i < spec->signature.argument_count; i++) {
		const struct placed_value *argument = &spec->arguments[i];

		if (is_unknown_argument(argument))
			continue;
		if (argument->has_blob || argument->plain_words != 1 ||
		    argument->places[0].source != FROM_INTEGER_REGISTER)
			return 0;
		count = MAX(count, argument->places[0].index + 1U);
	}
	return count <= MAX_PLAIN_INTEGERS ? count : 0;
}

struct plain_integers plain_integers_of(const struct placed_value *values, size_t count,
                                        unsigned word_count)
{
	struct plain_integers plain = { .count = (uint8_t)count,
		                        .word_count = (uint8_t)word_count,
		                        .is_single = count == 1 && word_count == 1 };

	for (size_t i = 0; i < count; i++) {
		const struct value_type *type = values[i].type;

		if (!word_count || i == MAX_PLAIN_INTEGERS)
			return (struct plain_integers){ 0 };
		if (is_unknown_argument(&values[i])) {
			plain.unknown |= (uint8_t)(1 << i);
			continue;
		}
		if (!(is_integer_format(type->format) || type->format == VALUE_SYMBOL) ||
		    type->size - 1 >= sizeof(uint64_t))
			return (struct plain_integers){ 0 };
		plain.addresses |= (uint8_t)((type->format == VALUE_SYMBOL) << i);
		plain.is_single &= !plain.addresses;
		plain.words[i] = (uint8_t)values[i].places[0].index;
		plain.unused_bits[i] = (uint8_t)(64 - 8 * type->size);
	}
	return plain;
}
