/* Facts of Arm's ELF ABI and its procedure call standard, AAPCS64. abi.c follows "Parameter
 * passing". */
#pragma once

#include <elf.h>
#include <sys/mman.h>

#include "code/arch.h"
#include "instruction.h"

enum {
	NATIVE_MACHINE = EM_AARCH64,
	JUMP_SLOT_RELOCATION = R_AARCH64_JUMP_SLOT,
	GLOBAL_DATA_RELOCATION = R_AARCH64_GLOB_DAT,
	MAX_PLACES = 8,
	MAX_IN_REGISTERS = 64,
};

#define LONG_DOUBLE_IS_EXTENDED false
#define RESULT_ADDRESS_IS_ARGUMENT false /* it has x8 to itself */
#define OWN_ALIGNMENT_COUNTS false       /* a struct is placed by that of its members alone */
#define ARGUMENT_REGISTER_NAMES "x0 to x7, w0 to w7, and v, q, d or s with 0 to 7"

#define FEATURE_PROPERTY GNU_PROPERTY_AARCH64_FEATURE_1_AND

/* What the loader adds to the protection of code, given that property of its file. */
static inline int protection_for(uint32_t features)
{
	return features & GNU_PROPERTY_AARCH64_FEATURE_1_BTI ? PROT_BTI : 0;
}

/* The size of the no-ops that a function begins with. */
static inline size_t hook_room_size(const uint8_t *code, size_t size)
{
	struct code head = { code, 0, (uint32_t)MIN(size, UINT32_MAX) };
	uint32_t first = skip_landing_mark(&head, 0), at = first;

	while (head.end - at >= INSTRUCTION_SIZE && word_at(&head, at) == NO_OPERATION)
		at += INSTRUCTION_SIZE;
	return at == first ? 0 : at;
}
