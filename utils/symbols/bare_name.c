/*
 * The grammar is that of the Itanium C++ ABI, "External Names". Each function takes one production.
 * Those for names copy what they take to `out`, which is NULL inside all that is left out.
 */
#include "symbols/bare_name.h"

#include <ctype.h>

#define DIGITS "0123456789"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum {
	MAX_DEPTH = 2048
};

struct parser {
	const char *next;
	unsigned depth;
	bool has_old_scopes; /* gcc ends no list of scopes in an expression with E */
	bool failed;
};

typedef void (*production)(struct parser *parser);

static void skip_type(struct parser *parser);
static void skip_expression(struct parser *parser);
static void skip_argument(struct parser *parser);
static void skip_encoding(struct parser *parser);
static void copy_name(struct parser *parser, struct buffer *out);

/* Nothing matches from then on, so every loop ends. */
static void give_up(struct parser *parser)
{
	parser->failed = true;
	parser->next = "";
}

static bool is_at(const struct parser *parser, const char *letters)
{
	return *parser->next && strchr(letters, *parser->next);
}

static bool is_at_pair(const struct parser *parser, char first, const char *seconds)
{
	return parser->next[0] == first && parser->next[1] && strchr(seconds, parser->next[1]);
}

static bool take(struct parser *parser, const char *text)
{
	if (*parser->next != *text || !starts_with(parser->next, text))
		return false;
	parser->next += strlen(text);
	return true;
}

static bool take_pair(struct parser *parser, char first, const char *seconds)
{
	bool is_there = is_at_pair(parser, first, seconds);

	parser->next += is_there ? 2 : 0;
	return is_there;
}

static void expect(struct parser *parser, const char *text)
{
	if (!take(parser, text))
		give_up(parser);
}

static void skip_any(struct parser *parser, const char *letters)
{
	parser->next += strspn(parser->next, letters);
}

static void skip_until(struct parser *parser, production item, const char *end)
{
	while (!parser->failed && !take(parser, end))
		item(parser);
}

static void descend(struct parser *parser, production inner)
{
	if (++parser->depth > MAX_DEPTH)
		give_up(parser);
	else
		inner(parser);
	parser->depth--;
}

static void put(struct buffer *out, const char *text)
{
	if (out)
		buffer_put_text(out, text);
}

static void put_since(const struct parser *parser, struct buffer *out, const char *start)
{
	if (out && !parser->failed)
		buffer_put(out, start, (size_t)(parser->next - start));
}

static void skip_identifier(struct parser *parser)
{
	char *letters;
	size_t length = is_at(parser, DIGITS) ? strtoul(parser->next, &letters, 10) : 0;

	if (length && strnlen(letters, length) == length)
		parser->next = letters + length;
	else
		give_up(parser);
}

/* After the S of a substitution, or the T of a template's parameter. */
static void skip_reference(struct parser *parser)
{
	skip_any(parser, DIGITS CAPITALS);
	expect(parser, "_");
}

static void skip_template_parameter(struct parser *parser)
{
	if (take(parser, "TL"))
		skip_reference(parser);
	else
		expect(parser, "T");
	skip_reference(parser);
}

static void skip_template_arguments(struct parser *parser)
{
	if (take(parser, "I"))
		skip_until(parser, skip_argument, "E");
}

static void skip_name(struct parser *parser)
{
	copy_name(parser, NULL);
}

static void skip_literal(struct parser *parser)
{
	if (take(parser, "_Z") || take(parser, "Z")) {
		skip_encoding(parser);
	} else {
		skip_type(parser);
		skip_any(parser, DIGITS "abcdefn_");
	}
	expect(parser, "E");
}

/* Declarations of a template's parameters and its constraints stand among the arguments. */
static void skip_one_argument(struct parser *parser)
{
	if (take(parser, "X")) {
		skip_until(parser, skip_expression, "E");
	} else if (take(parser, "L")) {
		skip_literal(parser);
	} else if (take(parser, "J") || take(parser, "I") || take(parser, "Tt")) {
		skip_until(parser, skip_argument, "E");
	} else if (take(parser, "Q")) {
		skip_expression(parser);
	} else if (take(parser, "Tk")) {
		skip_name(parser);
	} else if (!take_pair(parser, 'T', "ypn")) {
		skip_type(parser);
	}
}

static void skip_argument(struct parser *parser)
{
	descend(parser, skip_one_argument);
}

/* The types that begin with D. */
static void skip_newer_type(struct parser *parser)
{
	if (take_pair(parser, 'D', "tT")) {
		skip_until(parser, skip_expression, "E");
	} else if (take_pair(parser, 'D', "kK")) {
		skip_name(parser);
	} else if (take_pair(parser, 'D', "pox")) {
		skip_type(parser);
	} else if (is_at_pair(parser, 'D', "Ow")) {
		production item = parser->next[1] == 'O' ? skip_expression : skip_type;

		parser->next += 2;
		skip_until(parser, item, "E");
		skip_type(parser);
	} else if (take(parser, "DF")) {
		skip_any(parser, DIGITS);
		if (!take(parser, "b") && !take(parser, "x"))
			expect(parser, "_");
	} else if (is_at_pair(parser, 'D', "vBU")) {
		bool is_vector = parser->next[1] == 'v';

		parser->next += 2 + (parser->next[2] == '_');
		skip_any(parser, DIGITS);
		skip_until(parser, skip_expression, "_");
		if (is_vector)
			skip_type(parser);
	} else if (!take_pair(parser, 'D', "defhisuacn")) {
		give_up(parser);
	}
}

static void skip_one_type(struct parser *parser)
{
	skip_any(parser, "rVKPROCG");
	if (is_at(parser, "vwbcahstijlmxynofdegz")) {
		parser->next++;
	} else if (take(parser, "u")) {
		skip_identifier(parser);
		skip_template_arguments(parser);
	} else if (take(parser, "F")) {
		take(parser, "Y");
		while (!parser->failed && !take(parser, "E") && !take(parser, "RE") &&
		       !take(parser, "OE"))
			skip_type(parser);
	} else if (take(parser, "A")) {
		skip_any(parser, DIGITS);
		skip_until(parser, skip_expression, "_");
		skip_type(parser);
	} else if (take(parser, "M")) {
		skip_type(parser);
		skip_type(parser);
	} else if (is_at_pair(parser, 'U', DIGITS)) {
		parser->next++;
		skip_identifier(parser);
		skip_template_arguments(parser);
		skip_type(parser);
	} else if (is_at(parser, "D")) {
		skip_newer_type(parser);
	} else {
		take_pair(parser, 'T', "sue");
		skip_name(parser);
	}
}

static void skip_type(struct parser *parser)
{
	descend(parser, skip_one_type);
}

/* An operator's two letters. */
static void skip_code(struct parser *parser)
{
	if (islower((unsigned char)parser->next[0]) && isalnum((unsigned char)parser->next[1]))
		parser->next += 2;
	else
		give_up(parser);
}

static void skip_simple_name(struct parser *parser)
{
	skip_identifier(parser);
	skip_template_arguments(parser);
}

/* A name that depends on a template's parameters, after its "sr". */
static void skip_scoped_name(struct parser *parser)
{
	if (is_at(parser, DIGITS) && !parser->has_old_scopes)
		skip_until(parser, skip_simple_name, "E");
	else
		skip_type(parser);
	skip_expression(parser);
}

static void skip_requirement(struct parser *parser)
{
	if (take(parser, "T")) {
		skip_type(parser);
	} else if (take(parser, "Q")) {
		skip_expression(parser);
	} else {
		expect(parser, "X");
		skip_expression(parser);
		take(parser, "N");
		if (take(parser, "R"))
			skip_name(parser);
	}
}

/*
 * What follows each code of an expression: an (e)xpression, a (t)ype, an (a)rgument, a
 * (r)equirement, an (i)dentifier, an (o)perator, (n)umbers, or the letter E. "*tE" means any number
 * of types, and then an E.
 */
static const char *operands_of(const char *code)
{
	static const char *const rows[][2] = {
		{ "psngaddecontppmmszaznxtwsptedldaawsZgs", "e" },
		{ "plmimldvrmanoreoaSpLmImLdVrMaNoReOlsrslSrSeqneltgtlegessaaoocmpmixdsdtptdx",
		  "ee" },
		{ "qudX", "eee" },
		{ "clcpilpi", "*eE" },
		{ "tl", "t*eE" },
		{ "dcscccrc", "te" },
		{ "tistat", "t" },
		{ "sP", "*aE" },
		{ "tr", "" },
		{ "flfr", "oe" },
		{ "fLfR", "oee" },
		{ "di", "ie" },
		{ "rq", "*rE" },
		{ "rQ", "*t_*rE" },
		{ "mc", "tenE" },
		{ "so", "tenE" },
		{ "nwna", "*e_t" },
	};

	for (size_t i = 0; code[0] && i < COUNT_OF(rows); i++)
		for (const char *known = rows[i][0]; *known; known += 2)
			if (known[0] == code[0] && known[1] == code[1])
				return rows[i][1];
	return NULL;
}

static void skip_offsets(struct parser *parser)
{
	skip_any(parser, DIGITS "n_p");
}

static production production_named(char letter)
{
	static const char letters[] = "etarion";
	static const production productions[] = { skip_expression,  skip_type,       skip_argument,
		                                  skip_requirement, skip_identifier, skip_code,
		                                  skip_offsets };

	return productions[strchr(letters, letter) - letters];
}

static void skip_operation(struct parser *parser)
{
	const char *operands = operands_of(parser->next);
	bool is_new = is_at_pair(parser, 'n', "wa");

	if (!operands) {
		give_up(parser);
		return;
	}
	if (!take(parser, "pp_") && !take(parser, "mm_"))
		parser->next += 2;
	for (; *operands; operands++) {
		if (*operands == '*') {
			skip_until(parser, production_named(operands[1]),
			           (char[]){ operands[2], 0 });
			operands += 2;
		} else if (*operands == 'E') {
			expect(parser, "E");
		} else {
			production_named (*operands)(parser);
		}
	}
	if (is_new && !take(parser, "E"))
		skip_expression(parser);
}

static void skip_function_parameter(struct parser *parser)
{
	if (take(parser, "fpT"))
		return;
	parser->next += 2;
	skip_any(parser, DIGITS "prVK");
	expect(parser, "_");
}

static void skip_one_expression(struct parser *parser)
{
	if (take(parser, "L")) {
		skip_literal(parser);
	} else if (is_at(parser, "T")) {
		skip_template_parameter(parser);
		skip_template_arguments(parser);
	} else if (is_at(parser, DIGITS)) {
		skip_simple_name(parser);
	} else if (starts_with(parser->next, "fp") ||
	           (starts_with(parser->next, "fL") && isdigit((unsigned char)parser->next[2]))) {
		skip_function_parameter(parser);
	} else if (take(parser, "sr")) {
		skip_scoped_name(parser);
	} else if (take(parser, "dn") || take(parser, "oncv")) {
		skip_type(parser);
	} else if (take(parser, "on")) {
		skip_code(parser);
		skip_template_arguments(parser);
	} else if (take(parser, "cv")) {
		skip_type(parser);
		if (take(parser, "_"))
			skip_until(parser, skip_expression, "E");
		else
			skip_expression(parser);
	} else if (take(parser, "u")) {
		skip_identifier(parser);
		skip_until(parser, skip_argument, "E");
	} else {
		skip_operation(parser);
	}
}

static void skip_expression(struct parser *parser)
{
	descend(parser, skip_one_expression);
}

/* A type that refers to others would lose its meaning, so it becomes `auto`. */
static void copy_conversion(struct parser *parser, struct buffer *out)
{
	const char *start = parser->next;

	skip_type(parser);
	put(out, "cv");
	if (out && !parser->failed && memchr(start, '_', (size_t)(parser->next - start)))
		put(out, "Da");
	else
		put_since(parser, out, start);
}

/* One step of a name. Tags, modules and marks of linkage are left out. */
static void copy_component(struct parser *parser, struct buffer *out)
{
	while (take(parser, "WP") || take(parser, "W"))
		skip_identifier(parser);
	skip_any(parser, "FL");

	const char *start = parser->next;
	if (take(parser, "Ul")) {
		skip_until(parser, skip_argument, "E");
		put(out, "UlvE");
		start = parser->next;
		skip_reference(parser);
	} else if (take(parser, "Ut")) {
		skip_reference(parser);
	} else if (take(parser, "CI")) {
		skip_any(parser, "12");
		skip_type(parser);
		put(out, "C1");
		start = parser->next;
	} else if (take(parser, "DC")) {
		skip_until(parser, skip_identifier, "E");
	} else if (take(parser, "cv")) {
		copy_conversion(parser, out);
		start = parser->next;
	} else if (take(parser, "li") || is_at(parser, DIGITS)) {
		skip_identifier(parser);
	} else if (!take_pair(parser, 'C', DIGITS) && !take_pair(parser, 'D', DIGITS)) {
		skip_code(parser);
	}
	put_since(parser, out, start);
	while (take(parser, "B"))
		skip_identifier(parser);
}

/* Returns whether there was a scope that stands for itself, such as std::string or a parameter. */
static bool copy_abbreviation(struct parser *parser, struct buffer *out)
{
	const char *start = parser->next;

	if (take_pair(parser, 'S', "absiod"))
		put_since(parser, out, start);
	else if (is_at(parser, "T"))
		skip_template_parameter(parser);
	else if (is_at_pair(parser, 'D', "tT"))
		skip_type(parser);
	else if (!is_at_pair(parser, 'S', "t") && take(parser, "S"))
		skip_reference(parser);
	else
		return false;
	return true;
}

static void copy_step(struct parser *parser, struct buffer *out)
{
	if (take(parser, "St"))
		put(out, "St");
	if (!copy_abbreviation(parser, out))
		copy_component(parser, out);
	while (take(parser, "B"))
		skip_identifier(parser);
}

static void copy_nested_name(struct parser *parser, struct buffer *out)
{
	put(out, "N");
	skip_any(parser, "rVKROH");
	while (!parser->failed && !take(parser, "E")) {
		copy_step(parser, out);
		skip_template_arguments(parser);
		take(parser, "M");
	}
	put(out, "E");
}

static void skip_parameters(struct parser *parser)
{
	while (*parser->next && *parser->next != 'E')
		skip_argument(parser);
}

/* Something that is defined inside a function. */
static void copy_local_name(struct parser *parser, struct buffer *out)
{
	put(out, "Z");
	copy_name(parser, out);
	skip_parameters(parser);
	expect(parser, "E");
	put(out, "vE");
	if (take(parser, "d"))
		skip_reference(parser);
	if (!take(parser, "s"))
		copy_name(parser, out);
	if (take(parser, "__"))
		skip_reference(parser);
	else
		take_pair(parser, '_', DIGITS);
}

static void copy_name(struct parser *parser, struct buffer *out)
{
	if (++parser->depth > MAX_DEPTH) {
		give_up(parser);
	} else if (take(parser, "N")) {
		copy_nested_name(parser, out);
	} else if (take(parser, "Z")) {
		copy_local_name(parser, out);
	} else {
		copy_step(parser, out);
		/* Nothing more is needed of the outermost name. */
		if (parser->depth > 1)
			skip_template_arguments(parser);
	}
	parser->depth--;
}

static void skip_encoding(struct parser *parser)
{
	if (take(parser, "TA"))
		skip_argument(parser);
	else if (take_pair(parser, 'T', "VTIS"))
		skip_type(parser);
	else
		skip_name(parser);
	skip_parameters(parser);
}

/* What makes the name that of a thunk, or of a thread-local variable's helper. */
static void copy_special_prefix(struct parser *parser, struct buffer *out)
{
	const char *start = parser->next;

	if (take_pair(parser, 'T', "hvc"))
		while (is_at(parser, DIGITS "hvn")) {
			skip_any(parser, "hvn");
			skip_any(parser, DIGITS);
			expect(parser, "_");
		}
	else if (!take_pair(parser, 'T', "HW"))
		take(parser, "GTt");
	put_since(parser, out, start);
}

bool put_bare_name(struct buffer *out, const char *mangled)
{
	size_t start = out->size;

	for (int has_old_scopes = false; has_old_scopes <= true; has_old_scopes++) {
		struct parser parser = { mangled, .has_old_scopes = has_old_scopes };

		expect(&parser, "_Z");
		put(out, "_Z");
		copy_special_prefix(&parser, out);
		copy_name(&parser, out);
		if (!parser.failed)
			return true;
		out->size = start;
	}
	return false;
}
