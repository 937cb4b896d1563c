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

/* These starts named one option in a release, and a later option has the same. */
static const char *name_by_seniority(const char *start, size_t length)
{
	static const struct {
		const char *name;
		size_t shortest;
	} seniors[] = {
		{ "buffer", 1 }, { "caller-filter", 2 }, { "hide", 2 }, { "loc-filter", 3 }
	};

	for (size_t i = 0; i < COUNT_OF(seniors); i++)
		if (length >= seniors[i].shortest && strncmp(seniors[i].name, start, length) == 0)
			return seniors[i].name;
	return NULL;
}

const struct option_row *find_long_option(const char *name, size_t length, struct error *error)
{
	const struct option_row *found = NULL, *rival = NULL;
	const char *senior = name_by_seniority(name, length);

	if (senior)
		length = strlen(name = senior);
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
