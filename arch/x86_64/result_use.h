/* What a caller does with the integer result of a call. */
#pragma once

#include "instruction.h"

enum result_use {
	RESULT_IGNORED,
	RESULT_RETURNED, /* it is still in its register when the caller returns */
	RESULT_READ,
};

/* `at` is the address after the call. */
enum result_use result_use_at(struct disassembler *disassembler, const struct code *code,
                              uint32_t at);
