/* Finding things in code. What the scans report may be data that lies among the instructions. */
#pragma once

#include "instruction.h"
#include "protocol/plan.h"

/*
 * Steps through the references of these kinds. `reference->at` starts as code->start - 1. One
 * through a slot is the br or blr whose register was last loaded from there, as far as the
 * instructions before it show; so there is no REFERENCE_SLOT_LOAD. Nor is there REFERENCE_ADDRESS.
 */
bool next_reference(const struct code *code, unsigned kinds, struct reference *reference);

enum {
	SHORT_BRANCH_REACH = 0
};

/* Always 0, since next_reference() finds every branch here. */
static inline uint32_t short_branch_target(const struct code *code, uint32_t at)
{
	(void)code;
	(void)at;
	return 0;
}

/* If a PLT entry is at `address`, the slot that it jumps through. Otherwise 0. */
uint32_t linkage_entry_slot(const struct code *code, uint32_t address);

/* By the time of mcount the arguments are gone, and the return address is signed. */
#define MCOUNT_CAN_RECORD false

/* The slot is always the usual one, since the hook comes first. */
static inline void find_return_slot_rule(const struct code *prologue, enum hook hook,
                                         struct plan_function *function)
{
	(void)prologue;
	(void)hook;
	function->slot = SLOT_USUAL;
}

enum {
	DWARF_FRAME_POINTER = 29,
	DWARF_STACK_POINTER = 31,
	ENTRY_FRAME_OFFSET = 0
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

/* The first system call from `at` on and before `end`, or 0. */
uint32_t find_system_call(const struct code *code, uint32_t at, uint32_t end);

enum {
	FARTHEST_SYSCALL = 16 * INSTRUCTION_SIZE /* from where its number is set */
};
