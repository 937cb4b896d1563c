#include "kernel/tracefs.h"

#include <errno.h>

#define USUAL_ROOT "/sys/kernel/tracing"
#define OLD_ROOT "/sys/kernel/debug/tracing"

enum {
	MAX_FILE_SIZE = 16 << 20,
};

const char *tracefs_root(void)
{
	return access(OLD_ROOT "/events", F_OK) == 0 ? OLD_ROOT : USUAL_ROOT;
}

int tracefs_read(struct buffer *text, const char *name, struct error *error)
{
	AUTO_BUFFER struct buffer path = { 0 };

	buffer_printf(&path, "%s/%s", tracefs_root(), name);
	if (buffer_read_file(text, buffer_text(&path), MAX_FILE_SIZE) == 0)
		return 0;
	if (errno == ENOENT && access(USUAL_ROOT "/events", F_OK) < 0)
		return fail(error, "tracefs is not mounted; run 'mount -t tracefs nodev " USUAL_ROOT
		                   "' as root");
	return fail(error, "cannot read %s: %s%s", buffer_text(&path), strerror(errno),
	            errno == EACCES ? "; record as root" : "");
}

int visit_tracepoints(void (*visit)(void *context, const char *system, const char *name),
                      void *context, struct error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (tracefs_read(&text, "available_events", error) < 0)
		return -1;
	for (char *rest = (char *)buffer_text(&text), *line; (line = strsep(&rest, "\n"));) {
		const char *system = strsep(&line, ":");

		if (line)
			visit(context, system, line);
	}
	return 0;
}

static uint32_t number_after(const char *text, const char *label)
{
	const char *found = strstr(text, label);

	return found ? (uint32_t)strtoul(found + strlen(label), NULL, 10) : 0;
}

/* "char comm[16];\toffset:8;\tsize:16;\tsigned:0;", or "__data_loc char[] name;..." */
static struct tracepoint_field parse_field(char *rest, struct pool *pool)
{
	struct tracepoint_field field = { .offset = number_after(rest, "offset:"),
		                          .size = number_after(rest, "size:"),
		                          .is_signed = number_after(rest, "signed:") };
	const char *declaration = strsep(&rest, ";");
	const char *bracket = strchr(declaration, '['), *space;
	uint32_t count = bracket ? number_after(bracket, "[") : 0;

	field.place = starts_with(declaration, "__data_loc")  ? FIELD_LOCATED
	              : starts_with(declaration, "__rel_loc") ? FIELD_RELATIVE
	                                                      : FIELD_IN_PLACE;
	space = memrchr(declaration, ' ',
	                bracket && !field.place ? (size_t)(bracket - declaration)
	                                        : strlen(declaration));
	space = space ? space + 1 : declaration;
	field.name = pool_printf(pool, "%.*s", (int)strcspn(space, "["), space);
	field.is_int = starts_with(declaration, "int ") || starts_with(declaration, "pid_t ");
	field.item_size = count ? field.size / count : field.size;
	if (bracket && strstr(declaration, "char") && !strstr(declaration, "unsigned"))
		field.kind = FIELD_TEXT;
	else if (field.place || field.item_size - 1 >= sizeof(uint64_t))
		field.kind = FIELD_BYTES;
	else if (count)
		field.kind = FIELD_NUMBERS;
	else
		field.kind = strchr(declaration, '*') ? FIELD_ADDRESS : FIELD_NUMBER;
	return field;
}

int tracepoint_read(struct tracepoint *tracepoint, const char *system, const char *name,
                    struct pool *pool, struct error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_BUFFER struct buffer path = { 0 };
	struct tracepoint_field fields[MAX_TRACEPOINT_FIELDS];
	size_t count = 0;

	buffer_printf(&path, "events/%s/%s/format", system, name);
	if (tracefs_read(&text, buffer_text(&path), error) < 0)
		return -1;
	tracepoint->id = number_after(buffer_text(&text), "\nID: ");
	for (char *rest = (char *)buffer_text(&text), *line;
	     (line = strsep(&rest, "\n")) && count < MAX_TRACEPOINT_FIELDS;) {
		if (!starts_with(line, "\tfield:"))
			continue;
		fields[count] = parse_field(line + strlen("\tfield:"), pool);
		count += fields[count].name && !starts_with(fields[count].name, "common_");
	}
	tracepoint->name = pool_printf(pool, "%s:%s", system, name);
	tracepoint->fields = count ? pool_copy(pool, fields, count * sizeof(*fields)) : NULL;
	tracepoint->field_count = count;
	return tracepoint->name && (tracepoint->fields || !count) ? 0 : fail_memory(error);
}

struct bytes tracepoint_field_in(const struct tracepoint_field *field, struct bytes data)
{
	struct bytes value = bytes_part(data, field->offset, field->size);

	if (field->place) {
		uint64_t where = bytes_fixed(&value, sizeof(uint32_t));

		value = bytes_part(data,
		                   (where & UINT16_MAX) + (field->place == FIELD_RELATIVE
		                                                   ? field->offset + field->size
		                                                   : 0),
		                   where >> 16);
	}
	if (field->kind == FIELD_TEXT && bytes_left(&value))
		return bytes_of(value.next, strnlen((const char *)value.next, bytes_left(&value)));
	return value;
}
