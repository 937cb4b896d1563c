#include "read/values.h"

#include "read/trace_source.h"

size_t decode_values(const struct trace *trace, const struct event *event,
                     struct value values[MAX_ARGUMENTS])
{
	return trace->source->decode_values(trace, event, values);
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

size_t decode_native_values(const struct trace *trace, const struct event *event,
                            struct value values[MAX_ARGUMENTS])
{
	const struct signature *signature =
		event->values ? trace->functions.items[event->function].signature : NULL;
	struct bytes stored = bytes_of(event->values, event->values_size);
	size_t count = 0;

	if (signature && event->kind == EVENT_EXIT && signature->result)
		values[count++] = decode_value(&stored, signature->result);
	for (; signature && event->kind == EVENT_ENTRY &&
	       count < MIN(signature->argument_count - has_call_site(signature), MAX_ARGUMENTS);
	     count++)
		values[count] = decode_value(&stored, signature->arguments[count].type);
	return stored.failed ? 0 : count;
}
