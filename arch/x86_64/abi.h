/* Facts of the System V x86-64 psABI. abi.c follows its section 3.2.3. */
#pragma once

#include <elf.h>

#include "code/arch.h"

enum {
	NATIVE_MACHINE = EM_X86_64,
	JUMP_SLOT_RELOCATION = R_X86_64_JUMP_SLOT,
	GLOBAL_DATA_RELOCATION = R_X86_64_GLOB_DAT,
	MAX_PLACES = 4,
	MAX_IN_REGISTERS = 16,
};

#define LONG_DOUBLE_IS_EXTENDED true
#define RESULT_ADDRESS_IS_ARGUMENT true /* the first, and then it is the result too */
#define OWN_ALIGNMENT_COUNTS true       /* for placing a struct, besides that of its members */
#define ARGUMENT_REGISTER_NAMES "rdi, rsi, rdx, rcx, r8, r9, xmm0 to xmm7"

#define FEATURE_PROPERTY GNU_PROPERTY_X86_FEATURE_1_AND

/* What the loader adds to the protection of code, given that property of its file. */
static inline int protection_for(uint32_t features)
{
	(void)features;
	return 0;
}

/* The size of the no-ops or the call of __fentry__ that a function begins with. */
size_t hook_room_size(const uint8_t *code, size_t size);
