#include "text/pseudo_call.h"

#include "base/text.h"
#include "read/external.h"
#include "text/value_text.h"

const char *pseudo_call_name(struct names *names, const struct event *event, bool is_whole)
{
	enum function_kind kind = trace_function(names->trace, event->function)->kind;

	if (event->kind == EVENT_EXIT)
		return kind_has(kind, TRAIT_OFF_CPU) ? "linux:sched-in" : NULL;
	if (is_whole || !kind_has(kind, TRAIT_OFF_CPU))
		return name_of(names, event->function)->text;
	return kind == KIND_PREEMPTED ? "linux:sched-out (pre-empted)" : "linux:sched-out";
}

static void put_label_text(struct buffer *out, const char *text)
{
	if (text)
		put_printable(out, text, strlen(text));
}

/* An event may have more fields than decode_values() gives. */
static bool put_fields(struct buffer *out, const struct signature *signature, struct bytes stored)
{
	size_t start = out->size;

	for (uint32_t i = 0; i < signature->argument_count && !stored.failed; i++) {
		struct value value = decode_value(&stored, signature->arguments[i].type);

		buffer_put_text(out, i ? " " : "");
		put_label_text(out, signature->labels[i].name);
		buffer_put_byte(out, '=');
		put_field_value(out, &value, &signature->labels[i]);
		put_label_text(out, signature->labels[i].unit);
	}
	if (stored.failed)
		out->size = start;
	return out->size > start;
}

bool put_pseudo_call_data(struct buffer *out, const struct trace *trace, const struct event *event)
{
	const struct signature *signature = trace_function(trace, event->function)->signature;
	struct value values[MAX_ARGUMENTS];

	if (signature && signature->labels)
		return put_fields(out, signature, values_of(event));
	if (!decode_values(trace, event, values))
		return false;
	if (values->type->format != VALUE_STRING || values->is_unreadable)
		return put_event_values(out, trace, event);
	put_field_value(out, values, &(struct label){ .notation = NOTATION_BARE });
	return bytes_left(&values->bytes);
}

bool put_pseudo_call(struct buffer *out, struct names *names, const struct event *event,
                     bool is_whole)
{
	enum function_kind kind = trace_function(names->trace, event->function)->kind;
	const char *name = pseudo_call_name(names, event, is_whole), *tail = "";

	if (!name)
		return false;
	buffer_put_text(out, kind == KIND_MARK      ? "mark: "
	                     : kind == KIND_COUNTER ? "counter: "
	                                            : "");
	buffer_put_text(out, name);

	size_t without_data = out->size;
	if (kind == KIND_COUNTER) {
		buffer_put_text(out, " = ");
	} else if (equals(name, EXTERNAL_EVENT)) {
		buffer_put_text(out, ": ");
	} else {
		buffer_put_text(out, " (");
		tail = ")";
	}
	if (put_pseudo_call_data(out, names->trace, event))
		buffer_put_text(out, tail);
	else
		out->size = without_data;
	return true;
}
