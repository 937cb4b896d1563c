/* The place of an SDT probe's argument, as the assembler was given it. See each CPU's operand.c. */
#pragma once

#include "base/common.h"
#include "protocol/plan.h"

enum {
	MAX_OPERAND = 255
};

/*
 * Leaves the size to the caller; and the address of `symbol` to be added, unless that comes back
 * empty. False if the text is not understood.
 */
bool parse_operand(const char *text, struct plan_operand *operand, char symbol[MAX_OPERAND + 1]);
