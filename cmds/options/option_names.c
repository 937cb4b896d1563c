#include "option_names.h"

#include "base/text.h"

static int fail_unknown(const char *name, size_t length, struct error *error)
{
	AUTO_FREE char *typed = strndup(name, length);

	for (size_t distance = 1; typed && distance <= 2; distance++)
		FOR_EACH_OPTION(section, row)
			if (row->help && edit_distance(typed, row->name) == distance)
				return fail(error, "unknown option '--%s'; did you mean --%s?",
				            typed, row->name);
	return fail(error, "unknown option '--%.*s'; 'tracery help COMMAND' lists the options",
	            (int)length, name);
}

static bool do_the_same(const struct option_row *left, const struct option_row *right)
{
	return left->parse == right->parse && left->offset == right->offset &&
	       left->lowest == right->lowest && !left->value_name == !right->value_name;
}

const struct option_row *find_long_option(const char *name, size_t length, struct error *error)
{
	const struct option_row *found = NULL, *rival = NULL;

	FOR_EACH_OPTION(section, row) {
		if (!length || strncmp(row->name, name, length) != 0)
			continue;
		if (!row->name[length])
			return row;
		if (found && !do_the_same(found, row))
			rival = row;
		found = found ? found : row;
	}
	if (rival)
		fail(error, "'--%.*s' could be --%s or --%s; type more of it", (int)length, name,
		     found->name, rival->name);
	else if (!found)
		fail_unknown(name, length, error);
	return rival ? NULL : found;
}

const struct option_row *find_short_option(char letter)
{
	FOR_EACH_OPTION(section, row)
		if (row->letter == letter)
			return row;
	return NULL;
}
