#include "script/value.h"

#include "text/pseudo_call.h"
#include "text/value_number.h"
#include "text/value_text.h"

static void put_text_of(struct buffer *out, const struct value *value)
{
	const struct value_type *type = value->type;

	if (type->format == VALUE_CHAR) {
		char bytes[MAX_CHARACTER];
		size_t length = character_bytes(value, bytes);

		if (length)
			buffer_put(out, bytes, length);
		else
			put_value(out, value);
	} else if (type->format == VALUE_STRUCT && !equals(type->name, UNKNOWN_VALUE)) {
		buffer_printf(out, "struct: %s{}", type->name);
	} else if (!value->is_unreadable && is_string_format(type->format)) {
		buffer_put(out, value->bytes.next, bytes_left(&value->bytes));
		buffer_put_text(out, value->is_cut ? "..." : "");
	} else {
		put_value(out, value);
	}
}

static struct script_value convert(const struct value *value, struct buffer *texts)
{
	size_t start = texts->size;

	switch (value->type->format) {
	case VALUE_AUTO:
		return (struct script_value){ SCRIPT_SIGNED,
			                      .integer = (uint64_t)automatic_of(value) };
	case VALUE_SIGNED:
	case VALUE_ENUM:
		return (struct script_value){ SCRIPT_SIGNED, .integer = value->number };
	case VALUE_UNSIGNED:
	case VALUE_HEX:
	case VALUE_OCTAL:
	case VALUE_BOOL:
	case VALUE_ADDRESS:
		return (struct script_value){ SCRIPT_UNSIGNED, .integer = unsigned_of(value) };
	case VALUE_SYMBOL:
	case VALUE_POINTER:
		return (struct script_value){ SCRIPT_UNSIGNED, .integer = value->number };
	case VALUE_FLOAT:
		if (!value->is_unreadable)
			return (struct script_value){ SCRIPT_FLOAT,
				                      .real = (double)float_of(value) };
		break;
	default:
		break;
	}
	put_text_of(texts, value);
	return (struct script_value){ SCRIPT_TEXT, .size = texts->size - start };
}

void convert_values(struct script_call *call, const struct trace *trace, const struct event *event,
                    struct buffer *texts)
{
	struct value values[MAX_ARGUMENTS];

	texts->size = 0;
	call->value_count = decode_values(trace, event, values);
	for (size_t i = 0; i < call->value_count; i++)
		call->values[i] = convert(&values[i], texts);

	const char *text = buffer_text(texts);
	for (size_t i = 0; i < call->value_count; text += call->values[i++].size)
		call->values[i].text = text;
}

/* The plus signs are only for display, and uftrace gives a script none. */
static void remove_plus_signs(struct buffer *text)
{
	size_t kept = 0;

	for (size_t i = 0; i < text->size; i++)
		if (text->data[i] != '+')
			text->data[kept++] = text->data[i];
	text->size = kept;
}

void convert_event_data(struct script_call *call, const struct trace *trace,
                        const struct event *event, struct buffer *texts)
{
	texts->size = 0;
	put_pseudo_call_data(texts, trace, event);
	if (starts_with(call->name, "diff:") &&
	    has_trait(trace_function(trace, event->function), TRAIT_EVENT))
		remove_plus_signs(texts);
	call->values[0] = (struct script_value){ SCRIPT_TEXT, .text = buffer_text(texts),
		                                 .size = texts->size };
	call->value_count = 1;
}
