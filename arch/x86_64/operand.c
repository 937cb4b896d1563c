#include "code/arch.h"

#include <ctype.h>
#include <stdio.h>

enum {
	NAMED_REGISTERS = 8,
	REGISTERS = 16
};

/* Its number in the encoding, or -1. */
static int take_register(const char **text)
{
	static const char *const names[NAMED_REGISTERS][4] = {
		{ "rax", "eax", "ax", "al" },  { "rcx", "ecx", "cx", "cl" },
		{ "rdx", "edx", "dx", "dl" },  { "rbx", "ebx", "bx", "bl" },
		{ "rsp", "esp", "sp", "spl" }, { "rbp", "ebp", "bp", "bpl" },
		{ "rsi", "esi", "si", "sil" }, { "rdi", "edi", "di", "dil" },
	};
	char name[8] = "";
	int length = 0;

	if (sscanf(*text, "%%%7[a-z0-9]%n", name, &length) != 1)
		return -1;
	*text += length;
	for (int number = 0; number < NAMED_REGISTERS; number++)
		if (is_one_of(name, names[number], COUNT_OF(names[number])))
			return number;

	long number = name[0] == 'r' ? strtol(name + 1, NULL, 10) : 0;
	return number >= NAMED_REGISTERS && number < REGISTERS ? (int)number : -1;
}

/* Numbers and at most one symbol, as in "8+table-4". */
static bool take_sum(const char **text, struct plan_operand *operand, char *symbol)
{
	while (**text && **text != '(') {
		char *end;
		size_t length;

		*text += **text == '+';
		operand->offset += strtoull(*text, &end, 0);
		if (end != *text) {
			*text = end;
			continue;
		}
		length = strcspn(*text, "+-(@:%");
		if (*symbol || !length || length > MAX_OPERAND)
			return false;
		memcpy(symbol, *text, length);
		symbol[length] = '\0';
		*text += length;
	}
	return true;
}

/* "(base,index,scale)", of which any part may be missing. */
static bool take_registers(const char *text, struct plan_operand *operand)
{
	int base = *++text == '%' ? take_register(&text) : NO_REGISTER, index = NO_REGISTER;

	if (*text == ',') {
		text++;
		index = take_register(&text);
	}
	operand->scale = 1;
	if (*text == ',' && isdigit((unsigned char)text[1])) {
		operand->scale = (uint8_t)(text[1] - '0');
		text += 2;
	}
	operand->base = (uint8_t)base;
	operand->index = (uint8_t)index;
	return base >= 0 && index >= 0 && equals(text, ")");
}

bool parse_operand(const char *text, struct plan_operand *operand, char symbol[MAX_OPERAND + 1])
{
	*operand = (struct plan_operand){ .base = NO_REGISTER, .index = NO_REGISTER };
	*symbol = '\0';
	if (*text == '%') {
		int number = take_register(&text);

		operand->base = (uint8_t)number;
		return number >= 0 && !*text;
	}
	operand->is_in_memory = *text != '$';
	text += !operand->is_in_memory;
	if (!take_sum(&text, operand, symbol))
		return false;
	return equals(text, "(%rip)") ? *symbol != '\0' : !*text || take_registers(text, operand);
}
