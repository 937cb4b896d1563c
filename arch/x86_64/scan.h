/*
 * Finding things in code without disassembling it, which is a hundred times quicker. What the
 * scans report may lie in the middle of another instruction; but for that, 32 bits of it would
 * have to spell by chance exactly the distance to what the caller is looking for.
 */
#pragma once

#include "instruction.h"
#include "protocol/plan.h"

/* Steps through the references of these kinds. `reference->at` starts as code->start - 1. */
bool next_reference(const struct code *code, unsigned kinds, struct reference *reference);

enum {
	SHORT_BRANCH_REACH = 130,
	FARTHEST_SYSCALL = 48, /* from where its number is set */
};

/* 0 if there is no short branch at `at`. With only 8 bits to match, this is often a chance find. */
static inline uint32_t short_branch_target(const struct code *code, uint32_t at)
{
	const uint8_t *bytes = code_at(code, at);

	return bytes[0] == 0xeb || (bytes[0] & 0xf0) == 0x70 || (bytes[0] & 0xfc) == 0xe0
	               ? at + 2 + (uint32_t)(int8_t)bytes[1]
	               : 0;
}

/* If a PLT entry is at `address`, the slot that it jumps through. Otherwise 0. */
uint32_t linkage_entry_slot(const struct code *code, uint32_t address);

/* Whether the runtime's mcount can record a call of a function whose entry is not patched. */
#define MCOUNT_CAN_RECORD true

/* Sets `slot` and `slot_offset`, from the function's code up to its call of the hook. */
void find_return_slot_rule(const struct code *prologue, enum hook hook,
                           struct plan_function *function);

enum {
	DWARF_FRAME_POINTER = 6,
	DWARF_STACK_POINTER = 7,
	ENTRY_FRAME_OFFSET = 8
};

/* Sets `slot` and `slot_offset` for -finstrument-functions, from the rule for the CFA at the hook.
 */
void find_return_slot_by_frame(uint32_t dwarf_register, uint32_t offset,
                               struct plan_function *function);

/* Steps through the places where the number of a system call that makes a task or execs is set. */
bool next_spawn_number(const struct code *code, uint32_t *at);

/* Whether a function is like glibc's __syscall_cancel_arch: a test of bit 3 of *arg1, and a system
 * call. */
bool is_cancellable_syscall(const struct code *code, uint32_t start, uint32_t end);
