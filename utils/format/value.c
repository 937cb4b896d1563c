#include "format/value.h"

static struct value_type text_type = { .format = VALUE_STRING, .size = sizeof(char *), .name = "" };
static struct parameter text_parameter = { .type = &text_type };
const struct signature text_signature = { .arguments = &text_parameter, .argument_count = 1 };

static struct member booleans[] = { { .name = "False" }, { .name = "True", .value = 1 } };

static const struct value_type dynamic_types[DYNAMIC_KINDS] = {
	[DYNAMIC_INTEGER] = { VALUE_SIGNED, sizeof(int64_t), .name = "" },
	[DYNAMIC_HEX] = { VALUE_HEX, sizeof(int64_t), .name = "" },
	[DYNAMIC_BOOL] = { VALUE_ENUM, 1, "bool", .members = booleans, COUNT_OF(booleans) },
	[DYNAMIC_FLOAT] = { VALUE_FLOAT, sizeof(double), .name = "" },
	[DYNAMIC_STRING] = { VALUE_STRING, sizeof(char *), .name = "" },
	[DYNAMIC_BYTES] = { VALUE_STRING, sizeof(char *), .name = "b" },
	[DYNAMIC_OTHER] = { VALUE_STRING, sizeof(char *), .name = STAND_IN_NAME },
};

void encode_value(struct buffer *out, const struct value *value)
{
	enum value_format format = value->type->format;
	size_t size = bytes_left(&value->bytes);

	if (is_integer_format(format)) {
		buffer_put_signed(out, (int64_t)value->number);
		return;
	}
	buffer_put_varint(out, value->is_unreadable ? 0 : 1 + (size << 1 | value->is_cut));
	if (value->is_unreadable || format == VALUE_SYMBOL || format == VALUE_POINTER)
		buffer_put_varint(out, value->number);
	buffer_put(out, value->bytes.next, value->is_unreadable ? 0 : size);
}

void encode_dynamic_value(struct buffer *out, enum dynamic_kind kind, struct value value)
{
	value.type = &dynamic_types[kind];
	buffer_put_varint(out, kind);
	encode_value(out, &value);
}

void encode_text(struct buffer *out, const char *text)
{
	enum {
		MAX_TEXT_LENGTH = 4096
	};
	size_t length = strnlen(text, MAX_TEXT_LENGTH);

	encode_value(out, &(struct value){ .type = &text_type,
	                                   .bytes = bytes_of(text, length),
	                                   .is_cut = text[length] != '\0' });
}

struct value decode_value(struct bytes *stored, const struct value_type *type)
{
	if (type->format == VALUE_DYNAMIC)
		type = &dynamic_types[bytes_below(stored, DYNAMIC_KINDS)];

	struct value value = { .type = type };
	if (is_integer_format(type->format)) {
		value.number = (uint64_t)bytes_signed(stored);
		return value;
	}

	uint64_t shape = bytes_varint(stored);
	value.is_unreadable = shape == 0;
	if (value.is_unreadable || type->format == VALUE_SYMBOL || type->format == VALUE_POINTER)
		value.number = bytes_varint(stored);
	if (!value.is_unreadable) {
		value.is_cut = (shape - 1) & 1;
		value.bytes = bytes_take(stored, (shape - 1) >> 1);
	}
	return value;
}

bool decode_inner_string(const struct value *whole, uint64_t offset, struct value *string)
{
	const struct value_type *type =
		whole->type->format == VALUE_POINTER ? whole->type->element : whole->type;
	struct bytes rest = whole->bytes;

	bytes_take(&rest, MIN(type->size, MAX_STRUCT_BYTES));
	while (bytes_left(&rest)) {
		uint64_t at = bytes_varint(&rest);

		*string = decode_value(&rest, string->type);
		if (at == offset)
			return !rest.failed;
	}
	return false;
}
