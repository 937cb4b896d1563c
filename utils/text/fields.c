#include "text/fields.h"

#include "base/buffer.h"

/* Hyphens and underscores are the same. */
static bool is_named(const char *known, const char *name, size_t length)
{
	if (!known || strlen(known) != length)
		return false;
	for (size_t i = 0; i < length; i++)
		if (known[i] != (name[i] == '_' ? '-' : name[i]))
			return false;
	return true;
}

int find_field(struct field_table table, const char *name, size_t length)
{
	for (size_t i = 0; i < table.count; i++)
		if (is_named(field_at(table, i)->name, name, length) ||
		    is_named(field_at(table, i)->other_name, name, length))
			return (int)i;
	return -1;
}

int fail_field(struct field_table table, const char *option, const char *name, size_t length,
               const char *extra, struct error *error)
{
	AUTO_BUFFER struct buffer names = { 0 };

	for (size_t i = 0; i < table.count; i++)
		buffer_printf(&names, "%s ", field_at(table, i)->name);
	return fail(error, "%s: '%.*s' is unknown here; choose from: %s%s", option, (int)length,
	            name, buffer_text(&names), extra);
}

int parse_fields(struct field_table table, const char *list, field_set *chosen, struct error *error)
{
	if (!list)
		return 0;
	if (*list != '+')
		*chosen = 0;
	for (const char *name = list + (*list == '+'); *(name += strspn(name, ", "));) {
		size_t length = strcspn(name, ", ");
		int position = find_field(table, name, length);

		if (position >= 0)
			*chosen |= 1ULL << position;
		else if (is_named("all", name, length))
			*chosen |= (1ULL << (table.count - table.extra_count)) - 1;
		else if (!is_named("none", name, length))
			return fail_field(table, "-f", name, length, "all none", error);
		name += length;
	}
	return 0;
}
