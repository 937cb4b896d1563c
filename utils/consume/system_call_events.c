#include "consume/system_call_events.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/text.h"

enum argument_kind {
	ARGUMENT_NUMBER,
	ARGUMENT_INT,
	ARGUMENT_HEX,
	ARGUMENT_DESCRIPTOR, /* this and the next are stored as text */
	ARGUMENT_PATH,
};

static enum argument_kind kind_of(const struct tracepoint_field *field)
{
	if (equals(field->name, "filename"))
		return ARGUMENT_PATH;
	if (field->kind == FIELD_ADDRESS || strstr(field->name, "flags"))
		return ARGUMENT_HEX;
	if (position_in("fd|dfd|epfd|out_fd|in_fd|fildes|oldfd", field->name) >= 0)
		return ARGUMENT_DESCRIPTOR;
	return field->is_int ? ARGUMENT_INT : ARGUMENT_NUMBER;
}

static struct event_field field_of(enum argument_kind kind, const char *name)
{
	if (kind >= ARGUMENT_DESCRIPTOR)
		return (struct event_field){ { name, .notation = NOTATION_BARE },
			                     VALUE_STRING,
			                     .size = sizeof(char *) };
	return (struct event_field){ { name, .hex_from = HEX_FROM },
		                     kind == ARGUMENT_INT   ? VALUE_SIGNED
		                     : kind == ARGUMENT_HEX ? VALUE_HEX
		                                            : VALUE_UNSIGNED,
		                     .size = kind == ARGUMENT_INT ? sizeof(int)
		                                                  : sizeof(uint64_t) };
}

/*
 * The kernel has its own names for a few, such as newfstat. Its first field is the call's number,
 * and copies of the program's data may come last.
 */
static void make_layout(struct system_call_layout *layout, struct pseudo_functions *functions,
                        uint32_t number, uint32_t flags)
{
	static const char *const prefixes[] = { "sys_enter_", "sys_enter_new" };
	struct event_field fields[MAX_SYSTEM_CALL_ARGUMENTS];
	struct tracepoint tracepoint = { 0 };
	char name[SYSTEM_CALL_NAME_SIZE];
	struct pool pool = { 0 };

	name_system_call(name, number);
	for (size_t i = 0; i < COUNT_OF(prefixes) && !tracepoint.fields; i++) {
		const char *event = pool_printf(&pool, "%s%s", prefixes[i], name + strlen("sys_"));

		if (event)
			tracepoint_read(&tracepoint, "syscalls", event, &pool,
			                &(struct error){ "" });
	}
	layout->count = 0;
	for (size_t i = 1;
	     tracepoint.fields && i < MIN(tracepoint.field_count, COUNT_OF(fields) + 1) &&
	     !tracepoint.fields[i].place;
	     i++) {
		layout->kinds[layout->count] = kind_of(&tracepoint.fields[i]);
		fields[layout->count] =
			field_of(layout->kinds[layout->count], tracepoint.fields[i].name);
		layout->count++;
	}
	layout->function = event_function(functions, name, flags, fields, layout->count);
	pool_free(&pool);
}

const struct system_call_layout *system_call_layout(struct system_calls *calls,
                                                    struct pseudo_functions *functions,
                                                    uint32_t number, bool has_lost_callers)
{
	struct system_call_layout *layout =
		&calls->layouts[has_lost_callers][MIN(number, MAX_SYSTEM_CALLS)];

	if (layout->function)
		return layout;

	HOLD(&calls->lock);
	if (!layout->function)
		make_layout(layout, functions, number,
		            TRACE_SYSTEM_CALL | (has_lost_callers ? TRACE_LOST_CALLERS : 0));
	return layout;
}

static void put_as_text(struct buffer *text, enum argument_kind kind, uint64_t word,
                        const char *name)
{
	if (kind == ARGUMENT_PATH)
		*name ? buffer_printf(text, "\"%s\"", name)
		      : buffer_printf(text, "%#" PRIx64, word);
	else if ((int)word == AT_FDCWD)
		buffer_put_text(text, "AT_FDCWD");
	else
		buffer_printf(text, *name ? "%d<%s>" : "%d", (int)word, name);
}

/* The name belongs to the path if the call has one, and else to its first argument. */
void encode_system_call(struct buffer *out, const struct system_call_layout *layout,
                        struct bytes arguments, const char *name)
{
	const uint8_t *path = memchr(layout->kinds, ARGUMENT_PATH, layout->count);

	for (const uint8_t *kind = layout->kinds; kind < layout->kinds + layout->count; kind++) {
		const struct event_field field = field_of(*kind, "");
		const uint64_t word = bytes_fixed(&arguments, sizeof(word));
		AUTO_BUFFER struct buffer text = { 0 };

		if (*kind < ARGUMENT_DESCRIPTOR) {
			encode_number_field(out, &field, word);
			continue;
		}
		put_as_text(&text, *kind, word, kind == (path ? path : layout->kinds) ? name : "");
		encode_bytes_field(out, bytes_of(text.data, text.size));
	}
}
