/* Decoding instructions. Addresses are offsets in the module. */
#pragma once

#include "code/arch.h"

enum {
	MAX_INSTRUCTION_SIZE = 15,
	LOCK_PREFIX = 0xf0,
};

/* If not, a jump may land in the middle of a patch, and data may pass for instructions. */
#define INSTRUCTIONS_HAVE_ONE_SIZE false

/* Past an endbr64, which must stay where indirect calls land. */
static inline uint32_t skip_landing_mark(const struct code *code, uint32_t address)
{
	return code->end - address >= 4 &&
	                       memcmp(code_at(code, address), "\xf3\x0f\x1e\xfa", 4) == 0
	               ? address + 4
	               : address;
}
