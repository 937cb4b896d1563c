/* The registers of a process that is stopped under ptrace. */
#pragma once

#include <elf.h>
#include <stdint.h>
#include <sys/user.h>

#define SYSCALL_INSTRUCTION 0xd4000001L

enum {
	RELATIVE_RELOCATION = R_AARCH64_RELATIVE
};

static inline uint64_t stack_pointer_of(const struct user_regs_struct *regs)
{
	return regs->sp;
}

static inline uint64_t instruction_pointer_of(const struct user_regs_struct *regs)
{
	return regs->pc;
}

static inline void prepare_syscall(struct user_regs_struct *regs, long number,
                                   const uint64_t arguments[6])
{
	regs->regs[8] = (uint64_t)number;
	for (int i = 0; i < 6; i++)
		regs->regs[i] = arguments[i];
}

static inline long syscall_result(const struct user_regs_struct *regs)
{
	return (long)regs->regs[0];
}

/* What static_entry in hooks.S expects. */
static inline void prepare_runtime_start(struct user_regs_struct *regs, uint64_t entry,
                                         uint64_t free_stack, uint64_t arena_variable)
{
	regs->regs[19] = regs->sp;
	regs->regs[20] = regs->pc;
	regs->regs[1] = arena_variable;
	regs->sp = free_stack;
	regs->pc = entry;
}
