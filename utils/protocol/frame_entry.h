/*
 * Unwind rules for one byte of a trampoline area, made when an unwinder asks: a DWARF CIE, and then
 * an FDE. Each CPU's write_frame_entry() puts them together from these parts.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	CIE_WORDS = 2,
	CIE_SIZE = CIE_WORDS * sizeof(uint64_t),
	FRAME_ENTRY_WORDS = 9
};

/* DW_CFA_* and DW_OP_*, under names that do not clash with <dwarf.h>. */
enum {
	CFI_DEF_CFA = 0x0c,
	CFI_EXPRESSION = 0x10,
	CFI_VAL_EXPRESSION = 0x16,
	CFI_OFFSET = 0x80, /* plus a column */
	CFI_OP_CONST8U = 0x0e,
	CFI_OP_BREG = 0x70, /* plus a column */
};

#define TWO_BYTE_NUMBER(number) (uint8_t)(0x80 | (number)), (uint8_t)((number) >> 7) /* LEB128 */

/* Returns where the FDE's augmentation size and rules go. The bytes there start as no-ops. */
static inline uint8_t *begin_frame_entry(uint64_t entry[FRAME_ENTRY_WORDS], uintptr_t pc,
                                         bool is_interrupted, uint8_t return_column)
{
	/* Length, version, augmentation, and the factors for code and data: 1 and -8. */
	const uint8_t called[CIE_SIZE] = { 12, [8] = 1, 'z', 0, 1, 0x78, return_column };
	const uint8_t interrupted[CIE_SIZE] = { 12, [8] = 1, 'z', 'S', 0, 1, 0x78, return_column };

	__builtin_memcpy(entry, is_interrupted ? interrupted : called, CIE_SIZE);
	entry[2] = 52 | (uint64_t)(CIE_SIZE + 4) << 32; /* length, and distance to the CIE */
	entry[3] = pc;
	entry[4] = 1;
	entry[5] = entry[6] = entry[7] = entry[8] = 0;
	return (uint8_t *)(entry + 5);
}

/* The interrupted code is at `origin`, and its stack pointer is `pushed` bytes up. */
static inline void write_resume_rules(uint8_t *rules, uint8_t sp_column, uint8_t pc_column,
                                      uintptr_t origin, uint32_t pushed)
{
	const uint8_t sp[] = { CFI_VAL_EXPRESSION, sp_column, 3, CFI_OP_BREG + sp_column,
		               TWO_BYTE_NUMBER(pushed) };
	const uint8_t pc[] = { CFI_VAL_EXPRESSION, pc_column, 1 + sizeof(origin), CFI_OP_CONST8U };

	__builtin_memcpy(rules, sp, sizeof(sp));
	__builtin_memcpy(rules + sizeof(sp), pc, sizeof(pc));
	__builtin_memcpy(rules + sizeof(sp) + sizeof(pc), &origin, sizeof(origin));
}
