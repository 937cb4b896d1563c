#include "filter/event_pattern.h"

/* A lone star is not a valid regular expression, but users clearly mean "anything" by it. */
static bool init_half(struct pattern *half, const char *text, enum match_style style)
{
	return equals(text, "*") ? pattern_init(half, ".", MATCH_REGEX)
	                         : pattern_init(half, text, style);
}

static int parse_token(struct event_pattern *pattern, char *token, struct error *error)
{
	struct value_spec spec;

	if (equals(token, "kernel") || equals(token, "k")) {
		pattern->is_in_kernel = true;
		return 0;
	}
	if (!starts_with(token, "arg"))
		return fail(error, "'%s' is neither kernel nor an argument like arg1/s", token);
	if (value_spec_parse(&spec, token, error) < 0)
		return -1;
	if (spec.number > MAX_ARGUMENTS ||
	    (spec.type.format > VALUE_HEX && spec.type.format != VALUE_STRING))
		return fail(error, "a probe's argument is shown as /d, /i, /u, /x or /s");
	pattern->formats[spec.number - 1] = (uint8_t)(spec.type.format + 1);
	return 0;
}

static int parse_item(struct event_pattern *pattern, char *tokens, enum match_style style,
                      struct error *error)
{
	char *name = strsep(&tokens, "@");
	const char *provider = strsep(&name, ":");

	if (!name || !*provider || !*name)
		return fail(error, "write PROVIDER:NAME; --list-event shows what there is");
	if (!init_half(&pattern->provider, provider, style) ||
	    !init_half(&pattern->name, name, style))
		return fail_memory(error);
	for (char *token; (token = strsep(&tokens, ","));)
		if (parse_token(pattern, token, error) < 0)
			return -1;
	return 0;
}

int event_pattern_parse(struct event_pattern *pattern, const char *text, enum match_style style,
                        struct pool *pool, struct error *error)
{
	char *copy = pool_string(pool, text);

	*pattern = (struct event_pattern){ .text = pool_string(pool, text) };
	if (!copy || !pattern->text)
		return fail_memory(error);
	return parse_item(pattern, copy, style, error) < 0
	               ? fail(error, "-E '%s': %s", text, error->text)
	               : 0;
}

void event_pattern_free(struct event_pattern *pattern)
{
	pattern_free(&pattern->provider);
	pattern_free(&pattern->name);
}

bool event_pattern_matches(struct event_pattern *pattern, const char *provider, const char *name)
{
	bool is_match = pattern_matches(&pattern->provider, provider) &&
	                pattern_matches(&pattern->name, name);

	pattern->match_count += is_match;
	return is_match;
}
