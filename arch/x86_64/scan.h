/*
 * Finding things in code without disassembling it, which is a hundred times quicker. What the
 * scans report may lie in the middle of another instruction; but for that, 32 bits of it would
 * have to spell by chance exactly the distance to what the caller is looking for.
 */
#pragma once

#include "instruction.h"
#include "protocol/plan.h"

enum {
	SHORT_BRANCH_REACH = 130,
	FARTHEST_SYSCALL = 48, /* from where its number is set */
};

/* Whether the runtime's mcount can record a call of a function whose entry is not patched. */
#define MCOUNT_CAN_RECORD true

enum {
	DWARF_FRAME_POINTER = 6,
	DWARF_STACK_POINTER = 7,
	DWARF_LINK_REGISTER = 0, /* there is none */
	ENTRY_FRAME_OFFSET = 8
};

/* The number of the register that a retpoline at this address jumps through, or -1. */
int retpoline_register(const struct code *code, uint32_t address);
