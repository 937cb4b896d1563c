#include "filter/value_spec.h"

#include <ctype.h>

#include "base/units.h"

enum {
	MAX_STRUCT_SIZE = 4096,
	WORD = 8,
	LONG_DOUBLE_BITS = 80,
	QUAD_BITS = 128
};

static const struct {
	char letter;
	enum value_format format;
} formats[] = {
	{ 'd', VALUE_AUTO },   { 'i', VALUE_SIGNED },     { 'u', VALUE_UNSIGNED },
	{ 'x', VALUE_HEX },    { 'o', VALUE_OCTAL },      { 'c', VALUE_CHAR },
	{ 's', VALUE_STRING }, { 'S', VALUE_STD_STRING }, { 'V', VALUE_STRING_VIEW },
	{ 'b', VALUE_BOOL },   { 'f', VALUE_FLOAT },      { 'p', VALUE_SYMBOL },
	{ 'e', VALUE_ENUM },   { 't', VALUE_STRUCT },
};

static bool is_width_of(enum value_format format, uint64_t bits)
{
	if (bits == 32 || bits == 64)
		return true;
	return format == VALUE_FLOAT ? bits == LONG_DOUBLE_BITS || bits == QUAD_BITS
	                             : bits == 8 || bits == 16;
}

static int parse_width(struct value_type *type, const char *text, struct error *error)
{
	uint64_t number = 0;

	if (type->format == VALUE_STRUCT) {
		if (!parse_count(text, 0, MAX_STRUCT_SIZE, &number))
			return fail(error, "a struct needs its size in bytes, up to %d, as in t16",
			            MAX_STRUCT_SIZE);
		type->size = (uint32_t)number;
		return 0;
	}
	if (!*text)
		return 0;
	if (!parse_count(text, 0, QUAD_BITS, &number) || !is_width_of(type->format, number))
		return fail(error, "'%s' is no size in bits: use %s", text,
		            type->format == VALUE_FLOAT ? "32, 64, 80 or 128" : "8, 16, 32 or 64");
	if (is_integer_format(type->format) || type->format == VALUE_FLOAT)
		type->size = (uint32_t)number / 8;
	return 0;
}

static int parse_format(struct value_spec *spec, char *text, struct error *error)
{
	struct value_type *type = &spec->type;
	char *name = strchr(text, ':');
	size_t i = 0;

	spec->has_format = true;
	if (name) {
		*name++ = '\0';
		type->name = name;
	}
	if (isdigit((unsigned char)*text))
		return parse_width(type, text, error);
	while (i < COUNT_OF(formats) && formats[i].letter != *text)
		i++;
	if (i == COUNT_OF(formats))
		return fail(error, "'%s' is no format: use one of d i u x o c b s S V f p e t",
		            text);
	type->format = formats[i].format;
	if (type->format == VALUE_CHAR || type->format == VALUE_BOOL)
		type->size = 1;
	if (type->format == VALUE_ENUM)
		type->size = 4;
	if (type->format == VALUE_ENUM && !*type->name)
		return fail(error, "an enum needs its name, as in e:color");
	if (spec->slot == SLOT_FLOAT_ARGUMENT && type->format != VALUE_FLOAT)
		return fail(error, "fparg takes only a size in bits, as in fparg1/32");
	if (spec->slot == SLOT_ARGUMENT && type->format == VALUE_FLOAT)
		spec->slot = SLOT_FLOAT_ARGUMENT;
	return parse_width(type, text + 1, error);
}

static int parse_location(struct value_spec *spec, char *text, struct error *error)
{
	uint64_t word;

	if (spec->slot == SLOT_RESULT)
		return fail(error, "retval takes no location");
	if (strncasecmp(text, "stack", 5) == 0) {
		if (!parse_count(text + 5 + (text[5] == '+'), 1, MAX_STACK_WORD, &word))
			return fail(error,
			            "a place on the stack is written %%stack+1 to %%stack+%d",
			            MAX_STACK_WORD);
		spec->stack_word = (unsigned)word;
		return 0;
	}
	for (char *name; (name = strsep(&text, "+"));) {
		if (spec->register_count == MAX_NAMED_REGISTERS)
			return fail(error, "a value takes at most %d registers",
			            MAX_NAMED_REGISTERS);
		spec->registers[spec->register_count++] = name;
	}
	return 0;
}

int value_spec_parse(struct value_spec *spec, char *token, struct error *error)
{
	char *location = token, *format;
	uint64_t number = 0;

	*spec = (struct value_spec){ .type = { .size = WORD, .name = "" } };
	strsep(&location, "%");
	format = token;
	strsep(&format, "/");
	if (strcasecmp(token, "retval") == 0) {
		spec->slot = SLOT_RESULT;
	} else {
		spec->slot =
			tolower((unsigned char)*token) == 'f' ? SLOT_FLOAT_ARGUMENT : SLOT_ARGUMENT;
		if (!parse_count(token + strlen(spec->slot == SLOT_ARGUMENT ? "arg" : "fparg"), 1,
		                 MAX_ARGUMENTS, &number))
			return fail(error,
			            "'%s' names no value: use arg1 to arg%d, fparg1 and so on, or "
			            "retval",
			            token, MAX_ARGUMENTS);
	}
	spec->number = (unsigned)number;
	if (spec->slot == SLOT_FLOAT_ARGUMENT)
		spec->type.format = VALUE_FLOAT;
	if (format && parse_format(spec, format, error) < 0)
		return -1;
	return location ? parse_location(spec, location, error) : 0;
}
