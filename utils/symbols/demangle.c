#include "symbols/demangle.h"

#include <ctype.h>
#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* Red Hat's */
#endif

#include "symbols/bare_name.h"
#include "symbols/symbol_name.h"

#define ANONYMOUS "(anonymous namespace)"

/* libiberty takes some 70 bytes of stack for each byte of a name, and by itself stops at 1024. */
enum {
	MAX_FULL_LENGTH = 8192
};

static bool is_word_letter(char letter)
{
	return isalnum((unsigned char)letter) || letter == '_';
}

/* The length of "operator<<=", "operator()" and the like, or 0. */
static size_t operator_length(const char *text)
{
	static const char *const signs[] = { "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=",
		                             ">=",  "->",  "()",  "[]",  "<",  ">" };
	size_t word = strlen("operator");

	if (!starts_with(text, "operator"))
		return 0;
	for (size_t i = 0; i < COUNT_OF(signs); i++)
		if (starts_with(text + word, signs[i]))
			return word + strlen(signs[i]);
	return 0;
}

/*
 * Returns the position after the bracket that closes the one at `text`. Inside parentheses, < and >
 * may be comparisons.
 */
static const char *skip_brackets(const char *text)
{
	int angles = 0, parentheses = 0;

	do {
		size_t length = *text == 'o' ? operator_length(text) : 0;

		if (*text == '(' || *text == '[')
			parentheses++;
		else if (*text == ')' || *text == ']')
			parentheses--;
		else if (parentheses == 0 && *text == '<')
			angles++;
		else if (parentheses == 0 && *text == '>' && text[-1] != '-')
			angles--;
		text += MAX(length, 1);
	} while (*text && (angles > 0 || parentheses > 0));
	return text;
}

/* "{lambda(int)#2}" becomes "$_1". */
static const char *put_lambda(struct buffer *out, const char *text)
{
	const char *rest = text + strlen("{lambda");
	char *end;

	while (*rest == '<' || *rest == '(')
		rest = skip_brackets(rest);
	if (*rest != '#')
		return rest;
	buffer_printf(out, "$_%lu", strtoul(rest + 1, &end, 10) - 1);
	return end + (*end == '}');
}

static const char *skip_qualifiers(const char *text)
{
	static const char *const qualifiers[] = { " const", " volatile", " &&", " &" };

	for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
		if (starts_with(text, qualifiers[i]))
			text += strlen(qualifiers[i]);
	return text;
}

static void put_simplified_cpp(struct buffer *out, const char *name)
{
	for (const char *next = name; *next;) {
		size_t kept = *next == 'o' ? operator_length(next) : 0;

		while (is_word_letter(*next) && is_word_letter(next[kept]) &&
		       !(kept && !is_word_letter(next[kept - 1])))
			kept++;
		if (*next == '(' && starts_with(next, ANONYMOUS))
			kept = strlen(ANONYMOUS);
		if (!kept && starts_with(next, "{lambda")) {
			next = put_lambda(out, next);
		} else if (!kept && starts_with(next, " <")) {
			next++;
		} else if (!kept && (*next == '<' || starts_with(next, "[abi:"))) {
			next = skip_brackets(next);
		} else if (!kept && *next == '(') {
			next = skip_qualifiers(skip_brackets(next));
		} else {
			buffer_put(out, next, MAX(kept, 1));
			next += MAX(kept, 1);
		}
	}
}

/*
 * libiberty calls a constructor that Derived inherits "Derived::Base"; this renames it. The name
 * begins at `start`.
 */
static void rename_constructor(struct buffer *out, size_t start)
{
	const char *name = buffer_text(out) + (out->failed ? 0 : start), *last = strrchr(name, ':');

	if (!last || last == name)
		return;

	const char *colon = memrchr(name, ':', (size_t)(last - 1 - name));
	const char *type = colon ? colon + 1 : name;
	AUTO_FREE char *copy = strndup(type, (size_t)(last - 1 - type));
	out->size -= strlen(last + 1);
	out->failed |= !copy;
	buffer_put_text(out, copy ? copy : "");
}

/*
 * "<T as Trait>::f" keeps its outer brackets, since they are part of the path and not generic
 * arguments.
 */
static void put_simplified_rust(struct buffer *out, const char *name)
{
	for (const char *next = name; *next;) {
		if (starts_with(next, "::<") && !starts_with(next, "::<impl "))
			next = skip_brackets(next + 2);
		else if (*next == '<' && next > name && is_word_letter(next[-1]))
			next = skip_brackets(next);
		else
			buffer_put_byte(out, (uint8_t)*next++);
	}
}

static char *demangle_cpp(const char *name, bool is_full)
{
	bool may_be_long = is_full && strlen(name) <= MAX_FULL_LENGTH;

	return cplus_demangle_v3(name, DMGL_ANSI | (is_full ? DMGL_PARAMS : 0) |
	                                       (may_be_long ? DMGL_NO_RECURSE_LIMIT : 0));
}

/* For a name that libiberty cannot read. In full, the symbol follows, to keep overloads apart. */
static void put_qualified_name(struct buffer *out, const char *name, bool is_full)
{
	AUTO_BUFFER struct buffer bare = { 0 };
	AUTO_FREE char *cpp =
		put_bare_name(&bare, name) ? demangle_cpp(buffer_text(&bare), false) : NULL;

	if (cpp)
		put_simplified_cpp(out, cpp);
	if (!cpp || is_full)
		buffer_printf(out, cpp ? " [%s]" : "%s", name);
}

void put_demangled(struct buffer *out, const char *name, enum demangling style)
{
	static const char initializer[] = "_GLOBAL__sub_I_";
	bool full = style == DEMANGLE_FULL;
	size_t start = out->size;

	if (starts_with(name, initializer)) {
		buffer_put_text(out, initializer);
		name += strlen(initializer);
	}
	if (style == DEMANGLE_NONE || (!starts_with(name, "_Z") && !starts_with(name, "_R"))) {
		buffer_put_text(out, name);
		return;
	}

	AUTO_FREE char *rust = rust_demangle(name, full ? DMGL_VERBOSE : 0);
	AUTO_FREE char *cpp = rust ? NULL : demangle_cpp(name, full);
	if (!rust && !cpp)
		put_qualified_name(out, name, full);
	else if (full)
		buffer_put_text(out, rust ? rust : cpp);
	else if (rust)
		put_simplified_rust(out, rust);
	else
		put_simplified_cpp(out, cpp);
	if (cpp && !full && strstr(name, "CI") && is_gnu_v3_mangled_ctor(name))
		rename_constructor(out, start);
}

/* Code that the compiler has made for a function, and whose calls are no calls of that function. */
static const char *suffix_of_helper(const char *symbol)
{
	const char *suffix = starts_with(symbol, "_Z") ? strchr(symbol, '.') : NULL;

	return suffix && (starts_with(suffix, "._omp_fn.") ||
	                  starts_with(suffix, ".omp_outlined") || equals(suffix, ".resolver"))
	               ? suffix
	               : "";
}

void put_function_name(struct buffer *out, const char *symbol, enum demangling style)
{
	if (style == DEMANGLE_NONE || !strchr(symbol, '.')) {
		put_demangled(out, symbol, style);
		return;
	}

	AUTO_FREE char *original = strndup(symbol, source_name_length(symbol));
	out->failed |= !original;
	if (original)
		put_demangled(out, original, style);
	if (original && style == DEMANGLE_SIMPLE)
		buffer_put_text(out, suffix_of_helper(original));
}

size_t demangle_parameters(struct buffer *text, const char *name, const char **types, size_t room)
{
	AUTO_FREE char *original = strndup(name, source_name_length(name));
	AUTO_FREE char *full = original ? demangle_cpp(original, true) : NULL;

	buffer_put_text(text, full ? full : "");
	buffer_text(text);

	char *start = text->failed ? NULL : (char *)text->data;
	char *next = start ? strrchr(start, ')') : NULL, *end = next;
	size_t count = 0;
	int depth = 0;

	for (; next && next > start; next--)
		if (!(depth += (*next == ')') - (*next == '(')))
			break;
	if (!next || depth)
		return 0;
	*end = ',';
	for (char *type = ++next; next <= end && count < room; next++) {
		depth += (strchr("(<[{", *next) != NULL) - (strchr(")>]}", *next) != NULL);
		if (*next != ',' || depth)
			continue;
		*next = '\0';
		if (*type && !equals(type, "..."))
			types[count++] = type;
		type = next + 2;
	}
	return count;
}
