#include "text/value_text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "analysis/trace_facts.h"
#include "base/text.h"
#include "base/units.h"
#include "symbols/demangle.h"
#include "text/value_number.h"

enum {
	MAX_DECIMAL = 100000,
	MAX_ELEMENTS = 16,
	MAX_TEXT_LENGTH = 16 << 10
};

static void put_address(struct buffer *out, uint64_t address)
{
	buffer_put_text(out, address ? "0x" : "");
	put_hex(out, address);
}

static void put_automatic(struct buffer *out, const struct value *value)
{
	int64_t number = automatic_of(value);

	if (number >= -MAX_DECIMAL && number <= MAX_DECIMAL)
		put_signed(out, number);
	else
		put_address(out, unsigned_of(value));
}

static void put_name(struct buffer *out, const char *name)
{
	put_printable(out, name, strlen(name));
}

static const struct member *largest_flag_in(const struct value_type *type, uint64_t bits)
{
	const struct member *largest = NULL;

	for (const struct member *member = type->members;
	     member && member < type->members + type->member_count; member++)
		if (member->value > 0 && !member->bit_size &&
		    ((uint64_t)member->value & bits) == (uint64_t)member->value &&
		    (!largest || member->value > largest->value))
			largest = member;
	return largest;
}

/*
 * A member with a bit size names one value of that many low bits, as O_RDONLY does. It is shown
 * before the flags.
 */
static size_t put_low_field(struct buffer *out, const struct value_type *type, uint64_t *bits)
{
	for (const struct member *member = type->members;
	     member && member < type->members + type->member_count; member++) {
		uint64_t mask = (1ULL << member->bit_size % 64) - 1;

		if (mask && (*bits & mask) == (uint64_t)member->value) {
			put_name(out, member->name);
			*bits &= ~mask;
			return 1;
		}
	}
	return 0;
}

static void put_enum(struct buffer *out, const struct value *value)
{
	const struct value_type *type = value->type;
	uint64_t rest = unsigned_of(value);
	size_t count = put_low_field(out, type, &rest);

	for (const struct member *member = type->members;
	     !count && member && member < type->members + type->member_count; member++) {
		if (sign_extend((uint64_t)member->value, type->size) == (int64_t)value->number) {
			put_name(out, member->name);
			return;
		}
	}
	for (const struct member *flag;
	     (int64_t)value->number > 0 && (flag = largest_flag_in(type, rest));
	     rest &= ~(uint64_t)flag->value) {
		buffer_put_text(out, count++ ? "|" : "");
		put_name(out, flag->name);
	}
	if (!count)
		put_signed(out, (int64_t)value->number);
	else if (rest)
		buffer_printf(out, "+0x%" PRIx64, rest);
}

static void put_float(struct buffer *out, long double number)
{
	char fixed[32], general[32];

	snprintf(fixed, sizeof(fixed), "%Lf", fabsl(number) < 1e21L ? number : 0);
	snprintf(general, sizeof(general), "%Lg", number);

	/* Six decimals, unless they would drop digits of a small number. */
	bool is_fixed_enough = fabsl(number) >= 1e-3L
	                               ? fabsl(number) < 1e21L
	                               : strtold(fixed, NULL) == strtold(general, NULL);
	buffer_put_text(out, is_fixed_enough ? fixed : general);
}

static void put_in_quotes(struct buffer *out, struct bytes text, const char *ending)
{
	buffer_put_byte(out, '"');
	put_quoted(out, text.next, bytes_left(&text), '"');
	buffer_put_text(out, ending);
}

static void put_string(struct buffer *out, const struct value *value, const char *suffix)
{
	put_in_quotes(out, value->bytes, value->is_cut ? "...\"" : "\"");
	buffer_put_text(out, suffix);
}

static void put_symbol(struct buffer *out, const struct value *value)
{
	AUTO_FREE char *name = bytes_left(&value->bytes) ? strndup((const char *)value->bytes.next,
	                                                           bytes_left(&value->bytes))
	                                                 : NULL;
	AUTO_BUFFER struct buffer demangled = { 0 };

	if (!name) {
		put_address(out, value->number);
		return;
	}
	put_demangled(&demangled, name, DEMANGLE_SIMPLE);
	buffer_put_byte(out, '&');
	put_printable(out, demangled.data, demangled.size);
}

static uint64_t read_bit_field(struct bytes bytes, const struct member *field)
{
	unsigned shift = (unsigned)field->value % 8, unused = 64 - field->bit_size;
	uint64_t bits =
		bytes_fixed(&bytes, MIN(bytes_left(&bytes), sizeof(bits))) >> shift << unused;

	return field->type->format == VALUE_SIGNED || field->type->format == VALUE_AUTO
	               ? (uint64_t)((int64_t)bits >> unused)
	               : bits >> unused;
}

/* A struct or an array within a recorded value. */
struct aggregate {
	const struct value *top;
	const struct value_type *type;
	struct bytes bytes;
};

static void put_aggregate(struct buffer *out, const struct aggregate *aggregate);

/*
 * Appends a field or an element, which is at a bit offset in `whole`. Returns false if it lies
 * beyond the bytes that were captured.
 */
static bool put_part(struct buffer *out, const struct value *top, struct bytes whole,
                     const struct member *field)
{
	struct value part = { .type = field->type };
	bool is_aggregate = part.type->format == VALUE_STRUCT || part.type->format == VALUE_ARRAY;

	bytes_take(&whole, (uint64_t)field->value / 8);
	if (whole.failed ||
	    (!is_aggregate && !field->bit_size && bytes_left(&whole) < part.type->size) ||
	    out->size > MAX_TEXT_LENGTH) {
		buffer_put_text(out, "...");
		return false;
	}
	part.bytes = bytes_of(whole.next, MIN(bytes_left(&whole), part.type->size));
	part.number = field->bit_size
	                      ? read_bit_field(whole, field)
	                      : (uint64_t)sign_extend(
					bytes_fixed(&whole, MIN(bytes_left(&part.bytes), 8)),
					part.type->size);
	if (is_aggregate)
		put_aggregate(out, &(struct aggregate){ top, part.type, part.bytes });
	else if (part.type->format != VALUE_STD_STRING ||
	         decode_inner_string(top, (uint64_t)(part.bytes.next - top->bytes.next), &part))
		put_value(out, &part);
	else
		buffer_put_text(out, UNKNOWN_VALUE);
	return true;
}

/* It has the addresses of its first element, its end, and the end of its room. */
static void put_vector_size(struct buffer *out, const struct aggregate *vector)
{
	struct bytes words = vector->bytes;
	const uint64_t start = bytes_fixed(&words, 8), end = bytes_fixed(&words, 8);
	const uint64_t limit = bytes_fixed(&words, 8), size = vector->type->element->size;

	if (words.failed || !size || start > end || end > limit || (end - start) % size ||
	    (limit - start) % size || (!start && limit))
		buffer_put_text(out, "{...}");
	else
		buffer_printf(out, "{size = %" PRIu64 "}", (end - start) / size);
}

static void put_struct(struct buffer *out, const struct aggregate *value)
{
	const struct value_type *type = value->type;

	put_name(out, type->name);
	if (equals(type->name, UNKNOWN_VALUE))
		return;
	if (type->element) {
		put_vector_size(out, value);
		return;
	}
	buffer_put_text(out, !type->member_count && type->size ? "{..." : "{");
	for (size_t i = 0; i < type->member_count; i++) {
		const struct member *field = &type->members[i];

		buffer_put_text(out, i ? ", " : "");
		put_name(out, field->name);
		buffer_put_text(out, *field->name ? " = " : "");
		if (!put_part(out, value->top, value->bytes, field))
			break;
	}
	buffer_put_byte(out, '}');
}

static bool is_wide_character(const struct value_type *type)
{
	return equals(type->name, CODE_POINT_NAME);
}

static void put_array(struct buffer *out, const struct aggregate *value)
{
	struct member element = { .type = value->type->element };
	uint32_t count = element.type->size ? value->type->size / element.type->size : 0;

	if (element.type->format == VALUE_CHAR && !is_wide_character(element.type)) {
		struct value text = { .bytes = value->bytes };

		text.bytes =
			bytes_of(text.bytes.next, bytes_left(&text.bytes)
		                                          ? strnlen((const char *)text.bytes.next,
		                                                    bytes_left(&text.bytes))
		                                          : 0);
		text.is_cut = text.bytes.end == value->bytes.end && bytes_left(&text.bytes) < count;
		put_string(out, &text, "");
		return;
	}
	buffer_put_byte(out, '[');
	for (uint32_t i = 0; i < count; i++, element.value += 8LL * element.type->size) {
		buffer_put_text(out, i ? ", " : "");
		if (!put_part(out, value->top, i < MAX_ELEMENTS ? value->bytes : bytes_of(NULL, 0),
		              &element))
			break;
	}
	buffer_put_byte(out, ']');
}

static void put_aggregate(struct buffer *out, const struct aggregate *aggregate)
{
	(aggregate->type->format == VALUE_STRUCT ? put_struct : put_array)(out, aggregate);
}

/* Without the strings that follow them. */
static struct bytes own_bytes(const struct value *value, const struct value_type *type)
{
	return bytes_of(value->bytes.next,
	                MIN(bytes_left(&value->bytes), MIN(type->size, MAX_STRUCT_BYTES)));
}

static void put_pointer(struct buffer *out, const struct value *value)
{
	const struct member target = { .type = value->type->element };

	if (value->is_unreadable || !equals(value->type->name, REFERENCE_NAME)) {
		put_address(out, value->number);
		buffer_put_text(out, value->is_unreadable ? "" : " -> ");
	}
	if (!value->is_unreadable)
		put_part(out, value, own_bytes(value, target.type), &target);
}

size_t character_bytes(const struct value *value, char bytes[MAX_CHARACTER])
{
	if (is_wide_character(value->type))
		return encode_code_point(unsigned_of(value), bytes);
	bytes[0] = (char)value->number;
	return 1;
}

static void put_character(struct buffer *out, const struct value *value)
{
	char bytes[MAX_CHARACTER];
	size_t length = character_bytes(value, bytes);

	buffer_put_byte(out, '\'');
	if (length)
		put_quoted(out, bytes, length, '\'');
	else
		buffer_printf(out, "\\x%" PRIx64, unsigned_of(value));
	buffer_put_byte(out, '\'');
}

/* An unsigned number is shown in hex from `hex_from` on, unless that is 0. */
static void put_integer(struct buffer *out, const struct value *value, uint64_t hex_from)
{
	uint64_t number = unsigned_of(value);

	switch (value->type->format) {
	case VALUE_SIGNED:
		put_signed(out, (int64_t)value->number);
		break;
	case VALUE_UNSIGNED:
		(hex_from && number >= hex_from ? put_address : put_decimal)(out, number);
		break;
	case VALUE_OCTAL:
		buffer_printf(out, "%#" PRIo64, number);
		break;
	case VALUE_CHAR:
		put_character(out, value);
		break;
	case VALUE_BOOL:
		buffer_put_text(out, number ? "true" : "false");
		break;
	case VALUE_ENUM:
		put_enum(out, value);
		break;
	case VALUE_AUTO:
		put_automatic(out, value);
		break;
	default:
		put_address(out, number);
	}
}

void put_value(struct buffer *out, const struct value *value)
{
	enum value_format format = value->type->format;

	if (is_integer_format(format)) {
		put_integer(out, value, MAX_DECIMAL + 1);
	} else if (format == VALUE_POINTER) {
		put_pointer(out, value);
	} else if (value->is_unreadable) {
		buffer_printf(out, value->number ? "<0x%" PRIx64 ">" : "NULL", value->number);
	} else if (format == VALUE_FLOAT) {
		put_float(out, float_of(value));
	} else if (format == VALUE_SYMBOL) {
		put_symbol(out, value);
	} else if (format == VALUE_STRUCT || format == VALUE_ARRAY) {
		put_aggregate(out, &(struct aggregate){ value, value->type,
		                                        own_bytes(value, value->type) });
	} else if (equals(value->type->name, STAND_IN_NAME)) {
		put_printable(out, value->bytes.next, bytes_left(&value->bytes));
	} else {
		put_name(out, is_rust_string(value->type) ? "" : value->type->name);
		put_string(out, value,
		           format == VALUE_STD_STRING                                    ? "s"
		           : format == VALUE_STRING_VIEW && !is_rust_string(value->type) ? "sv"
		                                                                         : "");
	}
}

/* The array has as many integers as its bytes hold. */
static void put_array_field(struct buffer *out, const struct value *value,
                            const struct label *label)
{
	struct value element = { .type = value->type->element };
	size_t size = MIN(MAX(element.type->size, 1), sizeof(element.number));

	for (struct bytes rest = value->bytes; bytes_left(&rest);) {
		if (label->notation == NOTATION_BARE) {
			buffer_printf(out, "%02x", bytes_byte(&rest));
			continue;
		}
		element.number = (uint64_t)sign_extend(bytes_fixed(&rest, size), size);
		put_integer(out, &element, label->hex_from);
		buffer_put_text(out, bytes_left(&rest) ? "," : "");
	}
}

void put_field_value(struct buffer *out, const struct value *value, const struct label *label)
{
	enum value_format format = value->type->format;
	enum notation notation = label->notation;

	if (is_integer_format(format)) {
		buffer_put_text(
			out, notation == NOTATION_CHANGE && (int64_t)value->number >= 0 ? "+" : "");
		put_integer(out, value, label->hex_from);
	} else if (value->is_unreadable) {
		put_address(out, value->number);
	} else if (format == VALUE_FLOAT) {
		buffer_printf(out,
		              notation == NOTATION_ROUNDED      ? "%.0Lf"
		              : notation == NOTATION_HUNDREDTHS ? "%.2Lf"
		                                                : "%Lg",
		              float_of(value));
	} else if (format == VALUE_STRING && notation == NOTATION_BARE) {
		put_printable(out, value->bytes.next, bytes_left(&value->bytes));
		buffer_put_text(out, value->is_cut ? "..." : "");
	} else if (format == VALUE_STRING) {
		put_in_quotes(out, value->bytes, value->is_cut ? "\"..." : "\"");
	} else if (format == VALUE_ARRAY) {
		put_array_field(out, value, label);
	} else {
		put_value(out, value);
	}
}

size_t put_event_values(struct buffer *out, const struct trace *trace, const struct event *event)
{
	struct value values[MAX_ARGUMENTS];
	size_t count = decode_values(trace, event, values);
	const struct label *labels =
		count && event->kind == EVENT_ENTRY
			? trace_function(trace, event->function)->signature->labels
			: NULL;

	for (size_t i = 0; i < count; i++) {
		buffer_put_text(out, i ? ", " : "");
		if (UNLIKELY(labels))
			put_field_value(out, &values[i], &labels[i]);
		else
			put_value(out, &values[i]);
	}
	return count;
}

bool put_event_call_site(struct buffer *out, const struct trace *trace, const struct event *entry)
{
	struct value site;

	if (!decode_call_site(trace, entry, &site))
		return false;
	if (bytes_left(&site.bytes))
		put_printable(out, site.bytes.next, bytes_left(&site.bytes));
	else
		buffer_printf(out, "0x%" PRIx64, site.number);
	return true;
}

bool put_source(struct buffer *out, const struct trace_function *function)
{
	if (!has_source(function))
		return false;
	put_name(out, function->source + function->source_root);
	buffer_printf(out, ":%u", function->line);
	return true;
}
