#include "rows.h"

bool is_yes(const char *value)
{
	return position_in("yes|true|on|y|1|always", value) >= 0;
}

bool is_no(const char *value)
{
	return position_in("no|false|off|n|0|never|none", value) >= 0;
}

SHARED_PARSER(take_flag)
{
	*PLACE(bool) = true;
	return 0;
}

SHARED_PARSER(take_text)
{
	*PLACE(const char *) = value;
	return *value ? 0 : fail(error, "the value is empty");
}

SHARED_PARSER(take_list)
{
	const char **place = PLACE(const char *);

	*place = *place ? pool_printf(&options->pool, "%s,%s", *place, value + (*value == '+'))
	                : value;
	return *place ? 0 : fail_memory(error);
}

SHARED_PARSER(take_count)
{
	if (!parse_count(value, row->lowest, row->highest, PLACE(uint64_t)))
		return fail(error, "give a whole number from %ju to %ju", (uintmax_t)row->lowest,
		            (uintmax_t)row->highest);
	return 0;
}

SHARED_PARSER(take_size)
{
	if (!parse_size(value, PLACE(uint64_t)) || *PLACE(uint64_t) > row->highest)
		return fail(error, "give a size such as 4096, 64K or 2MB, up to %juM",
		            (uintmax_t)row->highest >> 20);
	return 0;
}

SHARED_PARSER(take_duration)
{
	return parse_time(value, 1, PLACE(uint64_t))
	               ? 0
	               : fail(error, "give a time such as 500ns, 1.5ms or 2s");
}

SHARED_PARSER(take_choice)
{
	int position = position_in(row->value_name, value);

	*PLACE(unsigned) = (unsigned)position;
	return position >= 0 ? 0 : fail(error, "choose from %s", row->value_name);
}

SHARED_PARSER(take_patterns)
{
	return ARRAY_PUSH(&options->patterns, (struct pattern_option){ (char)row->lowest, value })
	               ? 0
	               : fail_memory(error);
}

SHARED_PARSER(take_nothing)
{
	return 0;
}
