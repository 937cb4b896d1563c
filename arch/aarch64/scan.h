/* Finding things in code. What the scans report may be data that lies among the instructions. */
#pragma once

#include "instruction.h"
#include "protocol/plan.h"

enum {
	SHORT_BRANCH_REACH = 0
};

/* By the time of mcount the arguments are gone, and the return address is signed. */
#define MCOUNT_CAN_RECORD false

enum {
	DWARF_FRAME_POINTER = 29,
	DWARF_LINK_REGISTER = 30,
	DWARF_STACK_POINTER = 31,
	ENTRY_FRAME_OFFSET = 0
};

/* The first system call from `at` on and before `end`, or 0. */
uint32_t find_system_call(const struct code *code, uint32_t at, uint32_t end);

enum {
	FARTHEST_SYSCALL = 16 * INSTRUCTION_SIZE /* from where its number is set */
};
