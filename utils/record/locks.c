#include "record/locks.h"

/* The user did not ask for it, so it is no mistake if it matches nothing. */
static int add_implied(struct filter *filter, char option, const char *name, const char *tokens,
                       struct error *error)
{
	const char *item = pool_printf(&filter->pool, "%s%s", name, tokens);

	if (!item)
		return fail_memory(error);
	if (filter_add(filter, option, item, error) < 0)
		return -1;
	ARRAY_LAST(&filter->triggers).match_count = 1;
	return 0;
}

static int add_function(struct filter *filter, const struct lock_function *function,
                        bool is_filtered, struct error *error)
{
	/* The last is for a static program. */
	static const char *const homes[] = { "@libc.so", "@libc-2.", "@libpthread", "" };
	const char *name = function->name;

	for (size_t i = 0; i < COUNT_OF(homes); i++)
		if (add_implied(filter, 'P', name, homes[i], error) < 0)
			return -1;
	/* A release that -t, -C, -D or -Z dropped would leave its mutex held. */
	if ((is_filtered && add_implied(filter, 'T', name, "@trace,depth=2,size=1", error) < 0) ||
	    add_implied(filter, 'T', name, "@retval/i32", error) < 0 ||
	    (function->action != LOCK_RELEASE &&
	     add_implied(filter, 'T', name, "@callsite", error) < 0) ||
	    add_implied(filter, 'A', name, function->mutex_argument == 1 ? "@arg1/p" : "@arg2/p",
	                error) < 0)
		return -1;
	ARRAY_LAST(&filter->triggers).values.items[0].type.name = MUTEX_TYPE;
	return 0;
}

const char *add_lock_triggers(struct filter *filter, struct error *error)
{
	const uint32_t zones =
		ACTION_FILTER | ACTION_NOTRACE | ACTION_HIDE | ACTION_ELSEWHERE | ACTION_TRACE_OFF;
	bool loses_calls = (filter->actions & zones) || filter->starts_off;
	bool is_filtered = filter_is_selective(filter);

	for (size_t i = 0; i < COUNT_OF(lock_functions); i++)
		if (add_function(filter, &lock_functions[i], is_filtered, error) < 0)
			return NULL;
	return loses_calls ? FILTERED_LOCKS : ALL_LOCKS;
}
