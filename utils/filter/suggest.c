#include "filter/suggest.h"

#include <stdio.h>

#include "base/text.h"
#include "symbols/demangle.h"

/*
 * Whether `wanted` is the name without its outer scopes, as "Table::Get" is for "db::Table::Get".
 */
static bool is_last_part(const char *wanted, const char *name)
{
	size_t length = strlen(wanted), whole = strlen(name);

	return whole > length && name[whole - length - 1] == ':' &&
	       equals(name + whole - length, wanted);
}

/* A name that contains the wanted word ranks about as high as one with a small typing mistake. */
static size_t distance_to(const char *wanted, const char *name)
{
	if (is_last_part(wanted, name))
		return 0;

	const char *separator = strrchr(name, ':');
	size_t distance = edit_distance(wanted, name);
	if (separator)
		distance = MIN(distance, edit_distance(wanted, separator + 1));
	return strcasestr(name, wanted) ? MIN(distance, 2) : distance;
}

void suggestions_consider(struct suggestions *suggestions, const char *mangled_name)
{
	AUTO_BUFFER struct buffer text = { 0 };

	put_function_name(&text, mangled_name, DEMANGLE_SIMPLE);

	const char *name = buffer_text(&text);
	size_t distance = distance_to(suggestions->wanted, name), at = suggestions->count;
	if (distance > 2 + strlen(suggestions->wanted) / 4 ||
	    distance >= strlen(suggestions->wanted))
		return;
	for (size_t i = 0; i < suggestions->count; i++)
		if (equals(suggestions->best[i].name, name))
			return;
	for (; at > 0 && suggestions->best[at - 1].distance > distance; at--)
		if (at < MAX_SUGGESTIONS)
			suggestions->best[at] = suggestions->best[at - 1];
	if (at == MAX_SUGGESTIONS)
		return;
	suggestions->best[at].distance = distance;
	snprintf(suggestions->best[at].name, sizeof(suggestions->best[at].name), "%s", name);
	suggestions->count = MIN(suggestions->count + 1, MAX_SUGGESTIONS);
}

void put_suggestions(struct buffer *out, const struct suggestions *suggestions)
{
	size_t count = suggestions->count;

	/* If there is a close suggestion, much worse ones are not worth showing. */
	while (count && suggestions->best[count - 1].distance > suggestions->best[0].distance + 1)
		count--;
	for (size_t i = 0; i < count; i++)
		buffer_printf(out, "%s%s",
		              i == 0          ? "; did you mean "
		              : i + 1 < count ? ", "
		                              : " or ",
		              suggestions->best[i].name);
	if (count)
		buffer_put_byte(out, '?');
}

void put_unmatched(struct buffer *out, const struct trigger *trigger,
                   const struct suggestions *suggestions)
{
	buffer_printf(out, "-%c '%s' matches no ", trigger->option, trigger->text);
	if (trigger->option == 'L') {
		buffer_put_text(out, "source file; sources are known if the program is built with "
		                     "-g and recorded with --srcline or -L");
		return;
	}
	buffer_put_text(out, "function");
	if (trigger->module)
		buffer_printf(out, " in a module whose name %s '%s'",
		              trigger->module_pattern.text ? "matches" : "starts with",
		              trigger->module);
	else if (trigger->option == 'P')
		buffer_put_text(out, " of the executable (add @LIBRARY for a library's)");
	if (trigger->module && action_resembling(trigger->module))
		buffer_printf(out, "; did you mean the action %s?",
		              action_resembling(trigger->module));
	else
		put_suggestions(out, suggestions);
}

void tell_of_replaced_conditions(const struct filter *filter, void (*tell)(const char *sentence))
{
	FOR_EACH(trigger, &filter->triggers) {
		AUTO_BUFFER struct buffer text = { 0 };

		if (!trigger->replaces_condition)
			continue;
		buffer_printf(
			&text,
			"-%c '%s': a function can have one condition, so only the last counts",
			trigger->option, trigger->text);
		tell(buffer_text(&text));
	}
}
