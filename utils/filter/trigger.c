#include "filter/trigger.h"

#include <ctype.h>
#include <errno.h>

#include "base/text.h"
#include "base/units.h"

enum {
	CONDITION_ARGUMENTS = 6,
	MAX_SIZE = (1 << 30) - 1
};

const char *const trigger_colors[TRIGGER_COLOR_COUNT] = { "red",     "green", "blue", "yellow",
	                                                  "magenta", "cyan",  "bold", "gray" };

const char *const counter_names[COUNTER_KINDS] = { "proc/statm", "page-fault", "pmu-cycle",
	                                           "pmu-cache", "pmu-branch" };

struct action_row {
	const char *name;
	uint32_t actions;
	int (*parse_value)(struct trigger *trigger, char *value,
	                   struct error *error); /* after "=" */
};

static int parse_depth(struct trigger *trigger, char *value, struct error *error)
{
	uint64_t depth;

	if (!parse_count(value, 0, INT32_MAX, &depth))
		return fail(error, "'%s' is no depth: give a number of levels", value);
	trigger->rule.depth = (uint32_t)depth;
	return 0;
}

static int parse_duration(uint64_t *time, const char *value, struct error *error)
{
	return parse_time(value, 1, time)
	               ? 0
	               : fail(error, "'%s' is no time: write it like 1.5ms", value);
}

static int parse_min_time(struct trigger *trigger, char *value, struct error *error)
{
	return parse_duration(&trigger->rule.min_time, value, error);
}

static int parse_snapshot_time(struct trigger *trigger, char *value, struct error *error)
{
	return parse_duration(&trigger->rule.snapshot_time, value, error);
}

static int parse_min_size(struct trigger *trigger, char *value, struct error *error)
{
	uint64_t size;

	if (!parse_size(value, &size) || size > MAX_SIZE)
		return fail(error, "'%s' is no size: give a number of bytes", value);
	trigger->rule.min_size = (uint32_t)size;
	return 0;
}

static int parse_color(struct trigger *trigger, char *value, struct error *error)
{
	for (trigger->color = 0; trigger->color < TRIGGER_COLOR_COUNT; trigger->color++)
		if (strcasecmp(value, trigger_colors[trigger->color]) == 0)
			return 0;
	return fail(error,
	            "'%s' is no colour: use red, green, blue, yellow, magenta, cyan, bold or gray",
	            value);
}

static int parse_counter_sample(struct trigger *trigger, char *value, struct error *error)
{
	for (unsigned kind = 0; kind < COUNTER_KINDS; kind++) {
		if (strcasecmp(value, counter_names[kind]) == 0) {
			trigger->rule.sampled_counters |= 1U << kind;
			return 0;
		}
	}
	return fail(error,
	            "'%s' cannot be read: use proc/statm, page-fault, pmu-cycle, pmu-cache or "
	            "pmu-branch",
	            value);
}

static const struct action_row actions[] = {
	{ "filter", ACTION_FILTER, NULL },
	{ "notrace", ACTION_NOTRACE, NULL },
	{ "caller", ACTION_CALLER, NULL },
	{ "hide", ACTION_HIDE, NULL },
	{ "depth", ACTION_DEPTH, parse_depth },
	{ "time", ACTION_TIME, parse_min_time },
	{ "size", ACTION_SIZE, parse_min_size },
	{ "trace", ACTION_TRACE, NULL },
	{ "trace_on", ACTION_TRACE_ON, NULL },
	{ "trace-on", ACTION_TRACE_ON, NULL },
	{ "traceon", ACTION_TRACE_ON, NULL },
	{ "trace_off", ACTION_TRACE_OFF, NULL },
	{ "trace-off", ACTION_TRACE_OFF, NULL },
	{ "traceoff", ACTION_TRACE_OFF, NULL },
	{ "finish", ACTION_FINISH, NULL },
	{ "backtrace", ACTION_BACKTRACE, NULL },
	{ "color", ACTION_COLOR, parse_color },
	{ "callsite", ACTION_CALLSITE, NULL },
	{ "recover", ACTION_RECOVER, NULL },
	{ "read", ACTION_READ, parse_counter_sample },
	{ "snapshot", ACTION_SNAPSHOT, parse_snapshot_time },
};

static const struct action_row *find_action(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(actions); i++)
		if (strcasecmp(name, actions[i].name) == 0)
			return &actions[i];
	return NULL;
}

const char *action_resembling(const char *word)
{
	static const char *const others[] = { "clear", "auto-args", "retval" };

	for (size_t distance = 0; distance <= 1 + (strlen(word) > 4); distance++) {
		for (size_t i = 0; i < COUNT_OF(actions) + COUNT_OF(others); i++) {
			const char *name = i < COUNT_OF(actions) ? actions[i].name
			                                         : others[i - COUNT_OF(actions)];

			if (edit_distance(word, name) == distance)
				return name;
		}
	}
	return NULL;
}

static int fail_action(const char *word, struct error *error)
{
	const char *meant = action_resembling(word);

	return meant ? fail(error, "'%s' is no action; did you mean %s?", word, meant)
	             : fail(error, "'%s' is no action; 'tracery help record' lists them", word);
}

static bool starts_in_any_case(const char *token, const char *prefix)
{
	return strncasecmp(token, prefix, strlen(prefix)) == 0;
}

static bool is_value_spec(const char *token)
{
	size_t length = starts_in_any_case(token, "arg")     ? 3
	                : starts_in_any_case(token, "fparg") ? 5
	                                                     : 0;

	if (length)
		return !isalpha((unsigned char)token[length]);
	return starts_in_any_case(token, "retval") && !isalpha((unsigned char)token[6]);
}

static int parse_clear(struct trigger *trigger, char *names, struct error *error)
{
	if (!names)
		trigger->cleared_actions = UINT32_MAX;
	for (const char *name; (name = strsep(&names, "+"));) {
		const struct action_row *row = find_action(name);

		if (!row && !is_value_spec(name))
			return fail(error, "'%s' is no action that can be cleared", name);
		trigger->cleared_actions |= row ? row->actions : ACTION_VALUES;
	}
	return 0;
}

static int parse_condition(struct trigger *trigger, char *text, struct error *error)
{
	static const struct {
		const char *sign;
		uint8_t comparison;
	} signs[] = {
		{ "==", IS_EQUAL },
		{ "!=", IS_LESS | IS_GREATER },
		{ "<=", IS_LESS | IS_EQUAL },
		{ ">=", IS_GREATER | IS_EQUAL },
		{ "<", IS_LESS },
		{ ">", IS_GREATER },
		{ "&", SHARES_BITS },
	};
	struct condition *condition = &trigger->rule.condition;
	char *sign = text + strcspn(text, "=!<>&"), *end = sign;
	struct value_spec spec;
	size_t i = 0;

	while (i < COUNT_OF(signs) && !starts_with(sign, signs[i].sign))
		i++;
	if (i == COUNT_OF(signs) || !starts_in_any_case(text, "arg"))
		return fail(error,
		            "a condition is written like if:arg1>3, with one of == != < <= > >= &");

	const char *operand = sign + strlen(signs[i].sign);
	while (end > text && end[-1] == ' ')
		end--;
	*end = '\0';
	errno = 0;
	condition->operand = (int64_t)strtoull(operand, &end, 0);
	if (errno || end == operand || *end)
		return fail(error, "'%s' is no integer", operand);
	if (value_spec_parse(&spec, text, error) < 0)
		return -1;
	if (spec.number > CONDITION_ARGUMENTS || !is_integer_format(spec.type.format) ||
	    spec.register_count || spec.stack_word)
		return fail(error, "a condition tests an integer in arg1 to arg%d",
		            CONDITION_ARGUMENTS);
	condition->argument = (uint8_t)(spec.number - 1);
	condition->comparison = signs[i].comparison;
	condition->is_signed = spec.type.format == VALUE_AUTO || spec.type.format == VALUE_SIGNED;
	condition->size = (uint8_t)spec.type.size;
	trigger->replaces_condition = trigger->rule.actions & ACTION_CONDITION;
	trigger->rule.actions |= ACTION_CONDITION;
	return 0;
}

static int parse_value(struct trigger *trigger, char *token, struct error *error)
{
	struct value_spec spec;

	if (value_spec_parse(&spec, token, error) < 0)
		return -1;
	if (trigger->option != 'T' && trigger->option != (spec.slot == SLOT_RESULT ? 'R' : 'A'))
		return 0;
	return ARRAY_PUSH(&trigger->values, spec) ? 0 : fail_memory(error);
}

static int parse_action(struct trigger *trigger, const struct action_row *row, char *value,
                        struct error *error)
{
	if (!row->parse_value != !value && row->actions != ACTION_SNAPSHOT)
		return fail(error, value ? "%s takes no value" : "%s needs a value after '='",
		            row->name);
	if (value && row->parse_value && row->parse_value(trigger, value, error) < 0)
		return -1;
	trigger->rule.actions |= row->actions;
	return 0;
}

static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, " \t");
}

static int parse_token(struct trigger *trigger, char *token, struct error *error)
{
	if (starts_in_any_case(token, "if:"))
		return parse_condition(trigger, trim(token + 3), error);
	if (is_value_spec(token))
		return parse_value(trigger, token, error);

	char *value = token;
	const char *name = strsep(&value, "=");
	const struct action_row *row = find_action(name);
	if (row)
		return parse_action(trigger, row, value, error);
	if (strcasecmp(name, "clear") == 0)
		return parse_clear(trigger, value, error);
	if (strcasecmp(name, "auto-args") == 0) {
		trigger->wants_automatic_arguments = trigger->option != 'R';
		trigger->wants_automatic_result = trigger->option != 'A';
		return 0;
	}
	if (value || trigger->module)
		return fail_action(!value && action_resembling(trigger->module) ? trigger->module
		                                                                : name,
		                   error);
	trigger->module = !strcasecmp(name, "kernel") || !strcasecmp(name, "k") ? KERNEL_MODULE
	                  : *name                                               ? name
	                                                                        : NULL;
	return 0;
}

/* Each option honours only some actions, and implies one. */
static int settle_actions(struct trigger *trigger, bool is_negated, struct error *error)
{
	const uint32_t of_filters = ACTION_FILTER | ACTION_NOTRACE | ACTION_CALLER | ACTION_HIDE |
	                            ACTION_DEPTH | ACTION_TIME | ACTION_SIZE | ACTION_CONDITION;
	const uint32_t verdicts = ACTION_FILTER | ACTION_NOTRACE;
	uint32_t *actions_set = &trigger->rule.actions;
	uint32_t implied = trigger->option == 'C'                 ? ACTION_CALLER
	                   : trigger->option == 'H'               ? ACTION_HIDE
	                   : trigger->option == 'N' || is_negated ? ACTION_NOTRACE
	                                                          : ACTION_FILTER;

	if (strchr("FNCH", trigger->option)) {
		trigger->wants_automatic_arguments = trigger->wants_automatic_result = false;
		*actions_set &= of_filters;
		if (trigger->cleared_actions == UINT32_MAX)
			trigger->cleared_actions =
				(implied & verdicts ? verdicts : implied) | ACTION_CONDITION;
		else
			*actions_set |= implied;
	} else if (trigger->option == 'L') {
		*actions_set &= ACTION_HIDE;
	} else if (trigger->option != 'T') {
		*actions_set = 0;
		trigger->wants_automatic_arguments |=
			trigger->option == 'A' && !trigger->values.count;
		trigger->wants_automatic_result |= trigger->option == 'R' && !trigger->values.count;
	}
	if (trigger->values.count || trigger->wants_automatic_arguments ||
	    trigger->wants_automatic_result)
		*actions_set |= ACTION_VALUES;
	if (trigger->option == 'T' && !*actions_set && !trigger->cleared_actions)
		return trigger->module ? fail_action(trigger->module, error)
		                       : fail(error, "it has no action; write FUNCTION@ACTION, as "
		                                     "in main@depth=2");
	if ((*actions_set & ACTION_CONDITION) && !(*actions_set & (ACTION_FILTER | ACTION_NOTRACE)))
		return fail(error, "a condition needs filter or notrace beside it");
	return 0;
}

/*
 * Dots and pluses are common in the names of files, so they alone make no pattern. "libfoo*" is a
 * glob under any style, and like a plain text it need only match the start of a name.
 */
static bool init_module_pattern(struct trigger *trigger, enum match_style style)
{
	const char *text = trigger->module;
	AUTO_BUFFER struct buffer glob = { 0 };

	if (style == MATCH_REGEX &&
	    (strpbrk(text, "^$|(") || strstr(text, ".*") || equals(text, ".")))
		return pattern_init(&trigger->module_pattern, text, MATCH_REGEX);
	/* So are named the modules that are no files, as "[python]". */
	if (*text == '[' && strchr(text, ']') == text + strlen(text) - 1)
		return true;
	buffer_printf(&glob, "%s*", text);
	return !strpbrk(text, "*?[") ||
	       pattern_init(&trigger->module_pattern, buffer_text(&glob), MATCH_GLOB);
}

static int parse_item(struct trigger *trigger, char *text, enum match_style style,
                      struct error *error)
{
	char *name = trim(strsep(&text, "@"));
	bool is_negated = trigger->option == 'F' && *name == '!';

	if (!name[is_negated])
		return fail(error, "it names no %s",
		            trigger->option == 'L' ? "source file" : "function");
	if (!pattern_init(&trigger->pattern, name + is_negated, style))
		return fail_memory(error);
	for (char *token; (token = strsep(&text, ","));)
		if (*(token = trim(token)) && parse_token(trigger, token, error) < 0)
			return -1;
	if (trigger->module && !equals(trigger->module, KERNEL_MODULE) &&
	    !init_module_pattern(trigger, style))
		return fail_memory(error);
	return settle_actions(trigger, is_negated, error);
}

int trigger_parse(struct trigger *trigger, char option, const char *text, enum match_style style,
                  struct pool *pool, struct error *error)
{
	char *copy = pool_string(pool, text);

	*trigger = (struct trigger){ .option = option, .text = pool_string(pool, text) };
	if (!copy || !trigger->text)
		return fail_memory(error);
	return parse_item(trigger, copy, style, error) < 0
	               ? fail(error, "-%c '%s': %s", option, text, error->text)
	               : 0;
}

bool trigger_parse_values(struct trigger *trigger, const char *specs, bool of_result,
                          struct pool *pool)
{
	const char *item = pool_printf(pool, "function%s", specs);
	struct error ignored;

	if (item && trigger_parse(trigger, "AR"[of_result], item, MATCH_SIMPLE, pool, &ignored) < 0)
		trigger->values.count = 0;
	return item != NULL;
}

void trigger_free(struct trigger *trigger)
{
	pattern_free(&trigger->pattern);
	pattern_free(&trigger->module_pattern);
	free(trigger->values.items);
}
