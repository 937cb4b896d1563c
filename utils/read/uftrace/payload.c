/* What follows a record: arguments, a result, or an event's data. */
#include <inttypes.h>

#include "format/event_fields.h"
#include "read/uftrace/data.h"

enum {
	VALUE_ALIGNMENT = 4,
	PAYLOAD_ALIGNMENT = 8,
	WORD = 8,
	FIRST_SAMPLE = 100001,
	WATCH_CPU = 100011,
	WATCH_VARIABLE,
};

/* The events of the read= trigger, from FIRST_SAMPLE on. */
static const struct sample_event {
	const char *name;
	enum counter_kind kind;
} sample_events[] = {
	{ "read:proc/statm", COUNTER_MEMORY },   { "read:page-fault", COUNTER_FAULTS },
	{ "diff:proc/statm", COUNTER_MEMORY },   { "diff:page-fault", COUNTER_FAULTS },
	{ "read:pmu-cycle", COUNTER_CYCLES },    { "diff:pmu-cycle", COUNTER_CYCLES },
	{ "read:pmu-cache", COUNTER_CACHE },     { "diff:pmu-cache", COUNTER_CACHE },
	{ "read:pmu-branch", COUNTER_BRANCHES }, { "diff:pmu-branch", COUNTER_BRANCHES },
};

static bool is_sample(uint64_t id)
{
	return id - FIRST_SAMPLE < COUNT_OF(sample_events);
}

static struct sample_fields fields_of(uint64_t sample_id)
{
	const struct sample_event *event = &sample_events[sample_id - FIRST_SAMPLE];

	return fields_of_sample(event->kind, starts_with(event->name, "diff"));
}

const struct signature *event_signature(struct pool *pool, uint64_t id)
{
	if (!is_sample(id))
		return &text_signature;

	struct sample_fields sample = fields_of(id);
	return signature_of_fields(pool, sample.fields, sample.number_count);
}

const char *built_in_event_name(uint64_t id)
{
	if (is_sample(id))
		return sample_events[id - FIRST_SAMPLE].name;
	return id == WATCH_CPU ? "watch:cpu" : id == WATCH_VARIABLE ? "watch:var" : NULL;
}

static size_t aligned(size_t size, size_t alignment)
{
	return (size + alignment - 1) & -alignment;
}

static const char *name_at(const struct session *session, uint64_t address, uint64_t time)
{
	struct symbol_file *file;
	const struct listed_symbol *symbol = find_symbol(session, address, time, &file);

	return symbol ? symbol->name : "";
}

static bool is_string(const struct value_type *type)
{
	return type->format == VALUE_STRING || type->format == VALUE_STD_STRING;
}

static bool is_null_string(struct bytes text)
{
	return bytes_left(&text) == 4 &&
	       (memcmp(text.next, "NULL", 4) == 0 || memcmp(text.next, "\xff\xff\xff\xff", 4) == 0);
}

static size_t count_values(const struct signature *signature, bool is_result)
{
	return !signature ? 0 : is_result ? signature->result != NULL : signature->argument_count;
}

static const struct value_type *type_at(const struct signature *signature, bool is_result, size_t i)
{
	return is_result ? signature->result : signature->arguments[i].type;
}

static size_t stored_size(const struct value_type *type)
{
	return type->format == VALUE_ENUM ? WORD : type->size;
}

static struct bytes take_value(struct bytes *payload, const struct value_type *type)
{
	size_t lead = is_string(type) ? sizeof(uint16_t) : 0;
	size_t size = lead ? bytes_fixed(payload, lead) : stored_size(type);
	struct bytes value = bytes_take(payload, size);

	bytes_take(payload, aligned(lead + size, VALUE_ALIGNMENT) - lead - size);
	return value;
}

static size_t checked_length(size_t length, struct bytes payload)
{
	length = aligned(length, PAYLOAD_ALIGNMENT);
	return length <= MIN(bytes_left(&payload), MAX_PAYLOAD_SIZE) ? length : NO_LENGTH;
}

size_t call_payload_length(const uint8_t *start, size_t room, const struct signature *signature,
                           bool is_result)
{
	size_t count = count_values(signature, is_result), length = 0;

	for (size_t i = 0; i < count; i++) {
		const struct value_type *type = type_at(signature, is_result, i);
		uint16_t characters = 0;

		if (is_string(type) && length + sizeof(characters) <= room)
			memcpy(&characters, start + length, sizeof(characters));
		length += aligned(is_string(type) ? sizeof(characters) + characters
		                                  : stored_size(type),
		                  VALUE_ALIGNMENT);
	}
	return count ? checked_length(length, bytes_of(start, room)) : NO_LENGTH;
}

size_t fixed_payload_length(const struct signature *signature, bool is_result)
{
	static const uint8_t blank[MAX_PAYLOAD_SIZE];

	for (size_t i = 0; i < count_values(signature, is_result); i++)
		if (is_string(type_at(signature, is_result, i)))
			return NO_LENGTH;
	return call_payload_length(blank, sizeof(blank), signature, is_result);
}

size_t event_payload_length(struct bytes payload)
{
	struct bytes rest = payload;

	return checked_length(sizeof(uint16_t) + bytes_fixed(&rest, sizeof(uint16_t)), payload);
}

size_t uftrace_decode_values(const struct trace *trace, const struct event *event,
                             struct value values[MAX_ARGUMENTS])
{
	const struct signature *signature =
		event->values ? trace->functions.items[event->function].signature : NULL;

	/* The data of an event is made by our own readers, in the native encoding. */
	if (!signature || signature == &text_signature || signature->labels)
		return decode_native_values(trace, event, values);

	const struct uftrace_data *data = trace->source_data;
	const struct segment *segment =
		data->segments.items[trace->tasks.items[event->task].record.id];
	struct bytes payload = bytes_of(event->values, event->values_size);
	size_t count = count_values(signature, event->kind == EVENT_EXIT);

	for (size_t i = 0; i < count; i++) {
		const struct value_type *type = type_at(signature, event->kind == EVENT_EXIT, i);
		struct bytes bytes = take_value(&payload, type);

		values[i] =
			(struct value){ .type = type,
			                .bytes = bytes,
			                .is_unreadable = is_string(type) && is_null_string(bytes) };
		if (is_integer_format(type->format) || type->format == VALUE_SYMBOL)
			values[i].number = (uint64_t)sign_extend(
				bytes_fixed(&bytes, bytes_left(&bytes)), type->size);
		if (type->format == VALUE_SYMBOL) {
			const char *name = name_at(segment->session, values[i].number, event->time);

			values[i].bytes = bytes_of(name, strlen(name));
		}
	}
	return payload.failed ? 0 : count;
}

void encode_event_data(struct buffer *out, struct bytes payload, uint64_t id,
                       const struct session *session, uint64_t time)
{
	struct bytes data = bytes_take(&payload, bytes_fixed(&payload, sizeof(uint16_t)));
	AUTO_BUFFER struct buffer text = { 0 };

	if (is_sample(id)) {
		struct sample_fields sample = fields_of(id);

		for (size_t i = 0; i < sample.number_count; i++)
			encode_number_field(out, &sample.fields[i], bytes_fixed(&data, WORD));
	} else if (id == WATCH_CPU) {
		buffer_printf(&text, "cpu=%d", (int)bytes_fixed(&data, sizeof(int)));
	} else if (id == WATCH_VARIABLE) {
		buffer_printf(&text, "%s=", name_at(session, bytes_fixed(&data, WORD), time));
		buffer_printf(&text, "%" PRIx64, bytes_fixed(&data, bytes_left(&data)));
	}
	if (text.size)
		encode_text(out, buffer_text(&text));
}
