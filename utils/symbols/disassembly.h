/* A module's instructions as text. The module may be for either CPU. */
#pragma once

#include "base/pool.h"
#include "symbols/elf_file.h"

struct listed_instruction {
	uint64_t address;
	const char *text;
	uint64_t target; /* the address that it jumps to or calls, or 0 */
};

typedef ARRAY(struct listed_instruction) instruction_list;

/*
 * Appends those from `start` to `end`, with their texts in the pool. There are none if the file has
 * no code there, or the disassembler is missing. False when memory runs out.
 */
bool disassemble_range(const struct elf_file *file, uint64_t start, uint64_t end,
                       instruction_list *instructions, struct pool *pool);
