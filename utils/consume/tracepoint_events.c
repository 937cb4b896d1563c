#include "consume/tracepoint_events.h"

_Static_assert((int)MAX_TRACEPOINT_FIELDS <= MAX_EVENT_FIELDS, "a signature has room for all");

static struct event_field event_field_of(const struct tracepoint_field *given)
{
	struct label label = { given->name, .hex_from = HEX_FROM };

	if (given->kind == FIELD_TEXT || given->kind == FIELD_BYTES)
		label.notation = NOTATION_BARE;
	if (given->kind == FIELD_TEXT)
		return (struct event_field){ label, VALUE_STRING, .size = sizeof(char *) };
	if (given->kind == FIELD_BYTES)
		return (struct event_field){ label, VALUE_HEX, 1, true };
	return (struct event_field){ label,
		                     given->is_signed               ? VALUE_SIGNED
		                     : given->kind == FIELD_ADDRESS ? VALUE_ADDRESS
		                                                    : VALUE_UNSIGNED,
		                     given->item_size, given->kind == FIELD_NUMBERS };
}

uint32_t tracepoint_function(struct pseudo_functions *functions, struct tracepoint *tracepoint)
{
	struct event_field fields[MAX_TRACEPOINT_FIELDS];

	if (tracepoint->function)
		return tracepoint->function;
	for (size_t i = 0; i < tracepoint->field_count; i++)
		fields[i] = event_field_of(&tracepoint->fields[i]);
	tracepoint->function = event_function(functions, tracepoint->name, TRACE_EVENT, fields,
	                                      tracepoint->field_count);
	return tracepoint->function;
}

void encode_tracepoint(struct buffer *out, const struct tracepoint *tracepoint, struct bytes data)
{
	for (size_t i = 0; i < tracepoint->field_count; i++) {
		struct event_field field = event_field_of(&tracepoint->fields[i]);
		struct bytes value = tracepoint_field_in(&tracepoint->fields[i], data);

		if (field.format == VALUE_STRING || field.is_array)
			encode_bytes_field(out, value);
		else
			encode_number_field(out, &field, bytes_fixed(&value, field.size));
	}
}
