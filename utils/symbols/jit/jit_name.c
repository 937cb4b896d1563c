#include "symbols/jit/jit_name.h"

#include <ctype.h>

#define FILE_URL "file://"
#define V8_TIER_MARKS "~^+*"

void jit_function_free(struct jit_function *function)
{
	buffer_free(&function->name);
	buffer_free(&function->source);
}

void put_path_of_url(struct buffer *path, const char *url, size_t length)
{
	const char *end = url + length;

	if (length < strlen(FILE_URL) || !starts_with(url, FILE_URL)) {
		buffer_put(path, url, length);
		return;
	}
	for (url += strlen(FILE_URL); url < end && *url != '?' && *url != '#'; url++) {
		const bool is_escape = *url == '%' && end - url > 2 &&
		                       isxdigit((unsigned char)url[1]) &&
		                       isxdigit((unsigned char)url[2]);

		buffer_put_byte(
			path, is_escape ? (uint8_t)strtoul((char[]){ url[1], url[2], 0 }, NULL, 16)
					: (uint8_t)*url);
		url += is_escape ? 2 : 0;
	}
}

/* The text after "TAG:" for one of these tags, or NULL. */
static const char *after_tag(const char *text, const char *const *tags, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (starts_with(text, tags[i]) && text[strlen(tags[i])] == ':')
			return text + strlen(tags[i]) + 1;
	return NULL;
}

/* Takes ":NUMBER" off the end of the text. Returns 0 if it is not there. */
static uint32_t cut_number(const char *text, const char **end)
{
	const char *digits = *end;

	while (digits > text && isdigit((unsigned char)digits[-1]))
		digits--;
	if (digits == *end || digits == text || digits[-1] != ':')
		return 0;
	*end = digits - 1;
	return (uint32_t)strtoul(digits, NULL, 10);
}

/* Both a name, such as "get size", and a path may have spaces. */
static const char *space_before_script(const char *text, const char *end)
{
	static const char *const starts[] = { " /", (" " FILE_URL), " node:" };
	const char *first = end;

	for (size_t i = 0; i < COUNT_OF(starts); i++) {
		const char *found = strstr(text, starts[i]);

		first = found ? MIN(first, found) : first;
	}
	return first < end ? first : memrchr(text, ' ', (size_t)(end - text));
}

/* WebAssembly has its tier at the end of its name. */
static size_t without_wasm_tier(const char *text)
{
	static const char *const tiers[] = { "-liftoff", "-turbofan" };

	for (size_t i = 0; i < COUNT_OF(tiers); i++)
		if (ends_with(text, tiers[i]))
			return strlen(text) - strlen(tiers[i]);
	return strlen(text);
}

/* "*NAME SCRIPT:LINE:COLUMN". A quote after the tier marks code that is made for one closure. */
static void parse_v8_function(const char *text, struct jit_function *function)
{
	if (*text && strchr(V8_TIER_MARKS, *text))
		text += 1 + (text[1] == '\'');

	const char *end = text + strlen(text);
	const uint32_t last = cut_number(text, &end), before = last ? cut_number(text, &end) : 0;
	const char *space = last ? space_before_script(text, end) : NULL;

	if (!space) {
		buffer_put(&function->name, text, without_wasm_tier(text));
		return;
	}
	buffer_put(&function->name, text, (size_t)(space - text));
	put_path_of_url(&function->source, space + 1, (size_t)(end - space - 1));
	function->line = before ? before : last;
	function->column = before ? last : 0;
}

/* "RESULT CLASS.METHOD(PARAMETERS)". One piece of code interprets all the other methods. */
static bool parse_jvm_method(const char *text, struct jit_function *function)
{
	const char *name = strchr(text, ' '), *end = name ? name + strcspn(name + 1, " (") + 1 : "";

	function->language = LANGUAGE_JAVA;
	if (equals(text, "Interpreter"))
		buffer_put_text(&function->name, "java.interpreter");
	else if (*end == '(' && memchr(name, '.', (size_t)(end - name)))
		buffer_put(&function->name, name + 1, (size_t)(end - name - 1));
	return function->name.size;
}

bool parse_jit_name(const struct code_name *name, bool is_from_jvm, struct jit_function *function)
{
	/* All but the first are of older versions of V8, or are for a script's top level. */
	static const char *const function_tags[] = {
		"JS", "Eval", "Script", "Function", "LazyCompile", "InterpretedFunction",
	};
	static const char *const stub_tags[] = {
		"Builtin", "BytecodeHandler", "Stub", "Handler", "Callback",
	};
	const char *rest = after_tag(name->text, function_tags, COUNT_OF(function_tags));

	if (is_from_jvm)
		return parse_jvm_method(name->text, function);
	if (after_tag(name->text, stub_tags, COUNT_OF(stub_tags)))
		return false;
	if (rest) {
		parse_v8_function(rest, function);
	} else {
		function->language =
			starts_with(name->text, "RegExp") ? LANGUAGE_JAVASCRIPT : LANGUAGE_UNKNOWN;
		buffer_put_text(&function->name, name->text);
	}
	if (!function->line && *name->source) {
		put_path_of_url(&function->source, name->source, strlen(name->source));
		function->line = name->line;
	}
	return true;
}
