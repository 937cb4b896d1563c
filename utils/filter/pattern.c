#include "filter/pattern.h"

#include <fnmatch.h>

#include "symbols/demangle.h"

#define ANONYMOUS "(anonymous namespace)"
#define SPECIAL ".?*+-^$|()[]{}"

/*
 * Parts of C++ names, such as "operator()", look like regular expressions. Returns the length of
 * such a part at `text`, or 0.
 */
static size_t literal_length(const char *text)
{
	static const char *const anywhere[] = { ANONYMOUS, "$_" };
	static const char *const operators[] = { "()", "[]", "+",   "++",     "+=",       "-", "--",
		                                 "-=", "->", "->*", "*",      "*=",       "|", "||",
		                                 "|=", "^",  "^=",  " new[]", " delete[]" };
	const size_t word = strlen("operator");

	for (size_t i = 0; i < COUNT_OF(anywhere); i++)
		if (starts_with(text, anywhere[i]))
			return strlen(anywhere[i]);
	for (size_t i = 0; starts_with(text, "operator") && i < COUNT_OF(operators); i++) {
		const char *end = starts_with(text + word, operators[i])
		                          ? text + word + strlen(operators[i])
		                          : "?";

		if (!*end || equals(end, "$") || starts_with(end, "::"))
			return (size_t)(end - text);
	}
	return 0;
}

/*
 * Escapes the parts of a C++ name that only look like a regex. If nothing else in the text is
 * special, it must match the end of a name, except that a namespace may match anywhere.
 */
static void put_regex(struct buffer *out, const char *text)
{
	bool is_name = true;

	for (const char *next = text; *next;) {
		size_t length = next > text && next[-1] == '\\' ? 0 : literal_length(next);

		if (equals(next, ANONYMOUS) || (!length && strchr(SPECIAL, *next)))
			is_name = false;
		for (const char *end = next + MAX(length, 1); next < end; next++)
			buffer_printf(out, length && strchr("*+^$|()[", *next) ? "\\%c" : "%c",
			              *next);
	}
	buffer_put_text(out, is_name ? "$" : "");
}

bool pattern_init(struct pattern *pattern, const char *text, enum match_style style)
{
	struct buffer demangled = { 0 };
	AUTO_BUFFER struct buffer regex = { 0 };

	put_demangled(&demangled, text, DEMANGLE_SIMPLE);
	*pattern = (struct pattern){ .text = buffer_take_text(&demangled), .style = MATCH_SIMPLE };
	if (!pattern->text)
		return false;
	if (!equals(text, pattern->text) || !strpbrk(text, SPECIAL) ||
	    starts_with(text, "operator "))
		return true;
	put_regex(&regex, text);
	if (style != MATCH_REGEX ||
	    regcomp(&pattern->regex, buffer_text(&regex), REG_EXTENDED | REG_NOSUB) == 0)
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

/*
 * A pattern always matches a name that equals its text, even "vector::operator[]" or "prog+0x1130".
 */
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
