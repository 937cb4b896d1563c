/* What follows a record: arguments, a result, or an event's data. */
#include <inttypes.h>

#include "trace/uftrace/data.h"
#include "trace/values.h"

enum {
	VALUE_ALIGNMENT = 4,
	PAYLOAD_ALIGNMENT = 8,
	WORD = 8,
	FIRST_READING = 100001,
	WATCH_CPU = 100011,
	WATCH_VARIABLE,
};

/* The events of the read= trigger, from FIRST_READING on. */
static const struct reading_event {
	const char *name;
	const char *counters[3];
	const char *unit;
} readings[] = {
	{ "read:proc/statm", { "vmsize", "vmrss", "shared" }, "KB" },
	{ "read:page-fault", { "major", "minor" }, "" },
	{ "diff:proc/statm", { "vmsize", "vmrss", "shared" }, "KB" },
	{ "diff:page-fault", { "major", "minor" }, "" },
	{ "read:pmu-cycle", { "cycles", "instructions" }, "" },
	{ "diff:pmu-cycle", { "cycles", "instructions" }, "" },
	{ "read:pmu-cache", { "refers", "misses" }, "" },
	{ "diff:pmu-cache", { "refers", "misses" }, "" },
	{ "read:pmu-branch", { "branch", "misses" }, "" },
	{ "diff:pmu-branch", { "branch", "misses" }, "" },
};

const char *built_in_event_name(uint64_t id)
{
	if (id - FIRST_READING < COUNT_OF(readings))
		return readings[id - FIRST_READING].name;
	return id == WATCH_CPU ? "watch:cpu" : id == WATCH_VARIABLE ? "watch:var" : NULL;
}

static void align(struct bytes *bytes, const uint8_t *start, size_t alignment)
{
	bytes_take(bytes, (size_t)(start - bytes->next) & (alignment - 1));
}

static const char *name_at(const struct payload *payload, uint64_t address)
{
	struct symbol_file *file;
	const struct symbol_line *symbol =
		find_symbol(payload->session, address, payload->time, &file);

	return symbol ? symbol->name : "";
}

static bool is_null_string(struct bytes text)
{
	return bytes_left(&text) == 4 &&
	       (memcmp(text.next, "NULL", 4) == 0 || memcmp(text.next, "\xff\xff\xff\xff", 4) == 0);
}

static void convert_value(struct payload *payload, const struct value_type *type,
                          struct buffer *out)
{
	bool is_string = type->format == VALUE_STRING || type->format == VALUE_STD_STRING;
	const uint8_t *start = payload->bytes.next;
	size_t size = is_string                    ? bytes_fixed(&payload->bytes, 2)
	              : type->format == VALUE_ENUM ? WORD
	                                           : type->size;
	struct value value = { .type = type, .bytes = bytes_take(&payload->bytes, size) };
	struct bytes number = value.bytes;

	align(&payload->bytes, start, VALUE_ALIGNMENT);
	if (!out || payload->bytes.failed)
		return;
	value.is_unreadable = is_string && is_null_string(value.bytes);
	if (is_integer_format(type->format) || type->format == VALUE_SYMBOL)
		value.number = (uint64_t)sign_extend(bytes_fixed(&number, size), type->size);
	if (type->format == VALUE_SYMBOL) {
		const char *name = name_at(payload, value.number);

		value.bytes = bytes_of(name, strnlen(name, LARGEST_PAYLOAD));
	}
	encode_value(out, &value);
}

void read_call_payload(struct payload *payload, const struct signature *signature, bool is_result,
                       struct buffer *out)
{
	const uint8_t *start = payload->bytes.next;

	if (!signature || (is_result ? !signature->result : !signature->argument_count))
		bytes_fail(&payload->bytes);
	else if (is_result)
		convert_value(payload, signature->result, out);
	else
		for (uint32_t i = 0; i < signature->argument_count; i++)
			convert_value(payload, signature->arguments[i].type, out);
	align(&payload->bytes, start, PAYLOAD_ALIGNMENT);
}

static void put_reading(struct buffer *text, const struct reading_event *event, struct bytes data)
{
	for (size_t i = 0; i < COUNT_OF(event->counters) && event->counters[i]; i++)
		buffer_printf(text,
		              starts_with(event->name, "diff") ? "%s%s=%+" PRId64 "%s"
		                                               : "%s%s=%" PRId64 "%s",
		              i ? " " : "", event->counters[i], (int64_t)bytes_fixed(&data, WORD),
		              event->unit);
}

void read_event_payload(struct payload *payload, uint64_t id, struct buffer *out)
{
	const uint8_t *start = payload->bytes.next;
	struct bytes data = bytes_take(&payload->bytes, bytes_fixed(&payload->bytes, 2));
	AUTO_BUFFER struct buffer text = { 0 };

	align(&payload->bytes, start, PAYLOAD_ALIGNMENT);
	if (!out)
		return;
	if (id - FIRST_READING < COUNT_OF(readings)) {
		put_reading(&text, &readings[id - FIRST_READING], data);
	} else if (id == WATCH_CPU) {
		buffer_printf(&text, "cpu=%d", (int)bytes_fixed(&data, sizeof(int)));
	} else if (id == WATCH_VARIABLE) {
		buffer_printf(&text, "%s=", name_at(payload, bytes_fixed(&data, WORD)));
		buffer_printf(&text, "%" PRIx64, bytes_fixed(&data, bytes_left(&data)));
	}
	encode_text(out, buffer_text(&text));
}
