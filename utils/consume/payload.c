#include "consume/payload.h"

#include "base/text.h"
#include "consume/python_values.h"
#include "cpu.h"
#include "format/lock_functions.h"
#include "format/value.h"

enum {
	WORD = sizeof(uint64_t)
};

_Static_assert((int)MAX_STRUCT_BYTES == (int)MAX_POINTEE_SIZE,
               "the strings of a struct follow its bytes");

void read_blob(struct bytes *words, struct value *value)
{
	value->number = bytes_fixed(words, WORD);

	uint64_t length = bytes_fixed(words, WORD);
	value->is_unreadable = length == BLOB_UNREADABLE;
	if (value->is_unreadable)
		return;
	value->is_cut = length & BLOB_CUT;
	value->bytes = bytes_take(words, (uint32_t)length);
	bytes_take(words, -length % WORD);
}

static void trim(struct value *value, size_t size)
{
	value->bytes = bytes_take(&value->bytes, MIN(size, bytes_left(&value->bytes)));
}

/* A unit that is no character becomes U+FFFD. */
static void put_as_utf8(struct buffer *out, struct bytes text, unsigned unit)
{
	while (bytes_left(&text) >= unit) {
		uint64_t code = bytes_fixed(&text, unit);
		struct bytes rest = text;
		uint64_t low =
			unit == 2 && code >> 10 == 0xd800 >> 10 ? bytes_fixed(&rest, unit) : 0;
		char bytes[MAX_CHARACTER];

		if (low >> 10 == 0xdc00 >> 10) {
			code = 0x10000 + (code % 1024 << 10) + low % 1024;
			text = rest;
		}
		buffer_put(out, bytes,
		           encode_code_point(code, bytes) ?: encode_code_point(0xfffd, bytes));
	}
}

static void put_string(struct buffer *out, const struct value_type *type, struct value value)
{
	AUTO_BUFFER struct buffer utf8 = { 0 };

	if (unit_of(type->form) > 1) {
		put_as_utf8(&utf8, value.bytes, unit_of(type->form));
		value.bytes = bytes_of(utf8.data, utf8.size);
	}
	value.type = type;
	encode_value(out, &value);
}

/* A result has no blobs for its strings, so only a short one, which lies in the struct, is known.
 */
static struct value string_within(const struct value *whole, const struct inner_string *string)
{
	const unsigned form = string->type->form;
	struct value value = { .is_cut = true };
	uint64_t words[MAX_STRING_WORDS];

	if (layout_of(form) == STRING_GNU_SHARED)
		return value;
	memcpy(words, whole->bytes.next + string->offset, string->type->size);

	struct string_text text = find_string_text(form, whole->number + string->offset, words);
	struct bytes rest = whole->bytes;
	bytes_take(&rest, text.address - whole->number);
	value.bytes = bytes_take(&rest, text.length * unit_of(form));
	value.is_cut = rest.failed;
	value.is_unreadable = text.length > text.capacity;
	value.number = whole->number + string->offset;
	return value;
}

/* `words` has the blobs of the strings in a struct, or is NULL. */
static void put_blob(struct buffer *out, const struct value_type *type, struct value value,
                     struct bytes *words)
{
	if (is_string_format(type->format)) {
		put_string(out, type, value);
		return;
	}

	const uint32_t size = type->format == VALUE_POINTER ? type->element->size : type->size;
	const struct inner_strings strings = inner_strings_of(type);
	AUTO_BUFFER struct buffer whole = { 0 };

	trim(&value, size);
	value.type = type;
	if (strings.count && bytes_left(&value.bytes) == MIN(size, MAX_STRUCT_BYTES))
		buffer_put(&whole, value.bytes.next, bytes_left(&value.bytes));
	for (const struct inner_string *string = strings.items;
	     string < strings.items + strings.count; string++) {
		struct value text = { 0 };

		if (words)
			read_blob(words, &text);
		if (!whole.size)
			continue;
		buffer_put_varint(&whole, string->offset);
		put_string(&whole, string->type, words ? text : string_within(&value, string));
	}
	if (whole.size)
		value.bytes = bytes_of(whole.data, whole.size);
	encode_value(out, &value);
}

static struct bytes name_at(struct address_names *names, enum address_kind kind, uint64_t address)
{
	const char *name = address_name(names, kind, address);

	return bytes_of(name, strnlen(name, MAX_STRING_LIMIT / 8));
}

static void put_any_words(struct buffer *out, const struct value_type *type, struct bytes words,
                          struct address_names *names)
{
	struct value value = { .type = type, .bytes = words };

	value.number = bytes_fixed(&words, MIN(WORD, bytes_left(&words)));
	if (is_integer_format(type->format)) {
		value.number = (uint64_t)sign_extend(value.number, type->size);
	} else if (type->format == VALUE_SYMBOL) {
		bool is_mutex = type->name && equals(type->name, MUTEX_TYPE);

		value.bytes = name_at(names, is_mutex ? ADDRESS_OF_MUTEX : ADDRESS_OF_SYMBOL,
		                      value.number);
	} else {
		trim(&value, type->size);
	}
	encode_value(out, &value);
}

/* Most values are one word, with a number or an address that has no name. */
ALWAYS_INLINE void put_words(struct buffer *out, const struct value_type *type, struct bytes words,
                             struct address_names *names)
{
	uint64_t word;

	if (bytes_left(&words) != WORD || !buffer_reserve(out, 1 + MAX_VARINT_SIZE)) {
		put_any_words(out, type, words, names);
		return;
	}
	memcpy(&word, words.next, WORD);

	uint8_t *next = out->data + out->size;
	if (is_integer_format(type->format))
		next = store_varint(next, zigzag(sign_extend(word, type->size)));
	else if (type->format == VALUE_SYMBOL && are_gaps_current(names) &&
	         is_in_a_gap(names, word))
		next = store_nameless_address(next, word);
	else
		next = NULL;
	if (next)
		out->size = (size_t)(next - out->data);
	else
		put_any_words(out, type, bytes_of(&word, WORD), names);
}

static void put_call_site(struct buffer *out, const struct value_type *type, struct bytes word,
                          struct address_names *names)
{
	uint64_t address = bytes_fixed(&word, WORD);

	encode_value(out,
	             &(struct value){ type, address, name_at(names, ADDRESS_OF_CALL_SITE, address),
	                              false, false });
}

/* For a value in one integer register, where the words start with those registers. */
static bool put_register(struct buffer *out, const struct placed_value *value,
                         const struct payload *payload, struct address_names *names)
{
	const uint8_t *word = payload->words.next + (size_t)value->places[0].index * WORD;

	if (word + WORD > payload->words.end)
		return false;
	put_words(out, value->type, bytes_of(word, WORD), names);
	return true;
}

bool encode_arguments(struct buffer *out, const struct traced_function *function,
                      const struct payload *payload, struct address_names *names)
{
	const struct call_spec *spec = function->spec;
	struct bytes words = payload->words;

	if (function->is_python)
		return encode_python_arguments(out, &spec->signature, words);
	for (uint32_t i = 0; i < spec->signature.argument_count; i++) {
		const struct placed_value *argument = &spec->arguments[i];

		if (function->leading_registers && !is_unknown_argument(argument)) {
			if (!put_register(out, argument, payload, names))
				return false;
			continue;
		}

		struct bytes plain = bytes_take(&words, (size_t)argument->plain_words * WORD);

		if (argument->has_blob) {
			struct value value = { 0 };

			read_blob(&words, &value);
			put_blob(out, argument->type, value, &words);
		} else if (argument->places[0].source == FROM_RETURN_ADDRESS) {
			put_call_site(out, argument->type, plain, names);
		} else {
			put_words(out, argument->type, plain, names);
		}
	}
	return !words.failed;
}

static struct bytes take_part(struct bytes *words, const struct payload *payload,
                              enum result_part part, size_t count)
{
	return bytes_take(words, payload->result_parts & part ? count * WORD : 0);
}

bool encode_result(struct buffer *out, const struct traced_function *function,
                   const struct payload *payload, struct address_names *names)
{
	const struct call_spec *spec = function->spec;
	const struct placed_value *result = &spec->result;
	struct bytes words = payload->words;
	struct bytes integers = take_part(&words, payload, RESULT_INTEGER,
	                                  payload->result_parts & RESULT_SECOND_INTEGER ? 2 : 1);
	struct bytes vectors = take_part(&words, payload, RESULT_VECTORS, RESULT_VECTOR_WORDS);
	struct bytes long_double = take_part(&words, payload, RESULT_LONG_DOUBLE, 2);
	uint64_t gathered[MAX_PLACES];

	if (function->is_python)
		return encode_python_result(out, &spec->signature, payload->words);
	if (!spec->result_parts || (spec->result_parts & ~payload->result_parts) || words.failed)
		return false;
	/* A tail call may have wanted another kind of string. */
	if (is_string_format(result->type->format) &&
	    result_form(payload->result_parts) != result->type->form)
		return false;
	if (spec->result_parts >= RESULT_STRING) {
		struct value value = { 0 };

		for (unsigned part = RESULT_STRING;
		     part <= (spec->result_parts & -spec->result_parts); part *= 2)
			if (payload->result_parts & part)
				read_blob(&words, &value);
		put_blob(out, result->type, value, NULL);
		return !words.failed;
	}
	if (spec->result_parts == RESULT_LONG_DOUBLE) {
		put_words(out, result->type, long_double, names);
		return true;
	}
	for (unsigned i = 0; i < result->place_count; i++) {
		struct bytes registers =
			result->places[i].source == FROM_INTEGER_REGISTER ? integers : vectors;

		bytes_take(&registers, (size_t)result->places[i].index * WORD);
		gathered[i] = bytes_fixed(&registers, WORD);
	}
	put_words(out, result->type, bytes_of(gathered, (size_t)result->place_count * WORD), names);
	return true;
}
