#include "code/arch.h"

#include <stdio.h>

enum {
	STACK_POINTER = 31
};

/* The register's number in the encoding, or -1. */
static int take_register(const char **text)
{
	char *end;

	if (starts_with(*text, "sp")) {
		*text += strlen("sp");
		return STACK_POINTER;
	}
	if (**text != 'x' && **text != 'w')
		return -1;

	unsigned long number = strtoul(*text + 1, &end, 10);
	bool is_valid = end != *text + 1 && number < STACK_POINTER;
	*text = end;
	return is_valid ? (int)number : -1;
}

static bool take_number(const char **text, uint64_t *number)
{
	const char *start = *text + (**text == '#');
	char *end;

	*number = strtoull(start, &end, 0);
	*text = end;
	return end != start;
}

static bool take_comma(const char **text)
{
	if (**text != ',')
		return false;
	*text += 1 + strspn(*text + 1, " ");
	return true;
}

/* "x1, lsl 3". An index that must first be extended is not understood. */
static bool take_index(const char **text, struct plan_operand *operand)
{
	int index = take_register(text);
	uint64_t shift = 0;

	if (take_comma(text) && starts_with(*text, "lsl ")) {
		*text += strlen("lsl ");
		take_number(text, &shift);
	}
	operand->index = (uint8_t)index;
	operand->scale = (uint8_t)(1 << shift % 8);
	return index >= 0;
}

/* With ":lo12:name+8" the base register has the rest of that address, so the name says it all. */
static bool take_symbol(const char **text, struct plan_operand *operand, char *symbol)
{
	size_t length = strcspn(*text, "+-]");

	snprintf(symbol, MAX_OPERAND + 1, "%.*s", (int)length, *text);
	*text += length;
	operand->base = NO_REGISTER;
	return **text == ']' || take_number(text, &operand->offset);
}

static bool take_address(const char *text, struct plan_operand *operand, char *symbol)
{
	int base = take_register(&text);
	bool is_understood = base >= 0;

	operand->base = (uint8_t)base;
	operand->is_in_memory = true;
	if (take_comma(&text)) {
		text += *text == '#';
		if (starts_with(text, ":lo12:")) {
			text += strlen(":lo12:");
			is_understood &= take_symbol(&text, operand, symbol);
		} else {
			is_understood &= *text == 'x' ? take_index(&text, operand)
			                              : take_number(&text, &operand->offset);
		}
	}
	return is_understood && equals(text, "]");
}

bool parse_operand(const char *text, struct plan_operand *operand, char symbol[MAX_OPERAND + 1])
{
	*operand = (struct plan_operand){ .base = NO_REGISTER, .index = NO_REGISTER };
	*symbol = '\0';
	if (*text == '[')
		return take_address(text + 1, operand, symbol);
	if (equals(text, "xzr") || equals(text, "wzr"))
		return true;
	if (take_number(&text, &operand->offset))
		return !*text;

	int number = take_register(&text);
	operand->base = (uint8_t)number;
	return number >= 0 && !*text;
}
