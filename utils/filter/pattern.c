#include "filter/pattern.h"

#include <fnmatch.h>

#include "symbols/demangle.h"

bool pattern_init(struct pattern *pattern, const char *text, enum match_style style)
{
	struct buffer demangled = { 0 };

	put_demangled(&demangled, text, DEMANGLE_SIMPLE);
	*pattern = (struct pattern){ .text = buffer_take_text(&demangled), .style = MATCH_SIMPLE };
	if (!pattern->text)
		return false;
	if (!equals(text, pattern->text) || !strpbrk(text, ".?*+-^$|()[]{}") ||
	    starts_with(text, "operator "))
		return true;
	if (style != MATCH_REGEX || regcomp(&pattern->regex, text, REG_EXTENDED | REG_NOSUB) == 0)
		pattern->style = style;
	pattern->matches_all =
		pattern->style == MATCH_REGEX && (equals(text, ".") || equals(text, ".*"));
	return true;
}

void pattern_free(struct pattern *pattern)
{
	if (pattern->text && pattern->style == MATCH_REGEX)
		regfree(&pattern->regex);
	free(pattern->text);
	pattern->text = NULL;
}

/* A name as it is shown always finds itself, even "vector::operator[]" or "prog+0x1130". */
bool pattern_matches(const struct pattern *pattern, const char *name)
{
	if (pattern->matches_all || equals(pattern->text, name))
		return true;
	if (pattern->style == MATCH_REGEX)
		return regexec(&pattern->regex, name, 0, NULL, 0) == 0;
	return pattern->style == MATCH_GLOB && fnmatch(pattern->text, name, 0) == 0;
}

bool pattern_matches_path(const struct pattern *pattern, const char *path)
{
	size_t length = strlen(pattern->text);

	if (pattern->style != MATCH_SIMPLE)
		return pattern_matches(pattern, path) ||
		       (pattern->style == MATCH_GLOB && pattern_matches(pattern, file_name(path)));
	for (const char *found = path; length && (found = strstr(found, pattern->text)); found++)
		if (found[length] == '\0' || found[length] == '/' || found[length - 1] == '/')
			return true;
	return false;
}
