#include "trace/values.h"

#include "trace/uftrace/uftrace.h"

static struct value_type text_type = { .format = VALUE_STRING, .size = sizeof(char *), .name = "" };
static struct parameter text_parameter = { .type = &text_type };
const struct signature text_signature = { .arguments = &text_parameter, .argument_count = 1 };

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

void encode_text(struct buffer *out, const char *text)
{
	enum {
		LONGEST_TEXT = 4096
	};
	size_t length = strnlen(text, LONGEST_TEXT);

	encode_value(out, &(struct value){ .type = &text_type,
	                                   .bytes = bytes_of(text, length),
	                                   .is_cut = text[length] != '\0' });
}

static struct value decode_value(struct bytes *stored, const struct value_type *type)
{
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

static bool has_call_site(const struct signature *signature)
{
	return signature && signature->argument_count &&
	       signature->arguments[signature->argument_count - 1].integer_number ==
	               CALL_SITE_PARAMETER;
}

bool decode_call_site(const struct trace *trace, const struct event *entry, struct value *site)
{
	const struct signature *signature = trace->functions.items[entry->function].signature;
	struct bytes stored = bytes_of(entry->values, entry->values_size);

	if (!entry->values || entry->kind != EVENT_ENTRY || !has_call_site(signature))
		return false;
	for (uint32_t i = 0; i < signature->argument_count; i++)
		*site = decode_value(&stored, signature->arguments[i].type);
	return !stored.failed;
}

size_t decode_values(const struct trace *trace, const struct event *event,
                     struct value values[MAX_ARGUMENTS])
{
	const struct signature *signature =
		event->values ? trace->functions.items[event->function].signature : NULL;
	struct bytes stored = bytes_of(event->values, event->values_size);
	size_t count = 0;

	if (trace->foreign && signature && signature != &text_signature)
		return uftrace_decode_values(trace, event, values);
	if (signature && event->kind == EVENT_EXIT && signature->result)
		values[count++] = decode_value(&stored, signature->result);
	for (; signature && event->kind == EVENT_ENTRY &&
	       count < signature->argument_count - has_call_site(signature);
	     count++)
		values[count] = decode_value(&stored, signature->arguments[count].type);
	return stored.failed ? 0 : count;
}

const struct parameter *tested_parameter(const struct signature *signature,
                                         const struct condition *condition)
{
	for (uint32_t i = 0; signature && i < signature->argument_count; i++)
		if (signature->arguments[i].integer_number == condition->argument + 1U)
			return &signature->arguments[i];
	return NULL;
}

static bool is_signed_type(const struct value_type *type)
{
	for (uint32_t i = 0; i < type->member_count; i++)
		if (type->members[i].value < 0)
			return true;
	return type->format == VALUE_AUTO || type->format == VALUE_SIGNED ||
	       type->format == VALUE_CHAR || (type->format == VALUE_ENUM && !type->member_count);
}

void fit_condition(struct condition *condition, const struct value_type *type)
{
	bool is_about_order =
		!(condition->comparison & IS_LESS) != !(condition->comparison & IS_GREATER);

	if (!is_integer_format(type->format) || !type->size || type->size >= sizeof(uint64_t))
		return;
	condition->spare_bits = (uint8_t)(64 - 8 * type->size);
	/* As in C, an int may equal 0xdeadbeef, and an unsigned -1. */
	condition->is_argument_signed =
		is_about_order ? is_signed_type(type) : condition->operand < 0;
}
