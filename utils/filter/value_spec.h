/* One value that -A, -R or a condition names. */
#pragma once

#include "base/error.h"
#include "symbols/value_type.h"

enum value_slot {
	SLOT_ARGUMENT,
	SLOT_FLOAT_ARGUMENT,
	SLOT_RESULT,
};

enum {
	MAX_NAMED_REGISTERS = 4,
	MAX_STACK_WORD = 100
};

/* "arg2/x32%rsi". */
struct value_spec {
	enum value_slot slot;
	unsigned number;        /* from 1 */
	struct value_type type; /* for an enum, only the name is filled in so far */
	bool has_format;
	unsigned stack_word; /* from 1; 0 if none is named */
	unsigned register_count;
	const char *registers[MAX_NAMED_REGISTERS];
};

/*
 * Parses one token that starts with "arg", "fparg" or "retval". The token is modified, and must
 * outlive `spec`.
 */
int value_spec_parse(struct value_spec *spec, char *token, struct error *error);
