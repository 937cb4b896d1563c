/* The registers of a process that is stopped under ptrace. */
#pragma once

#include <elf.h>
#include <stdint.h>
#include <sys/user.h>

#define SYSCALL_INSTRUCTION 0x050fL

enum {
	RELATIVE_RELOCATION = R_X86_64_RELATIVE
};

static inline uint64_t stack_pointer_of(const struct user_regs_struct *regs)
{
	return regs->rsp;
}

static inline uint64_t instruction_pointer_of(const struct user_regs_struct *regs)
{
	return regs->rip;
}

static inline void prepare_syscall(struct user_regs_struct *regs, long number,
                                   const uint64_t arguments[6])
{
	regs->rax = (uint64_t)number;
	regs->rdi = arguments[0];
	regs->rsi = arguments[1];
	regs->rdx = arguments[2];
	regs->r10 = arguments[3];
	regs->r8 = arguments[4];
	regs->r9 = arguments[5];
}

static inline long syscall_result(const struct user_regs_struct *regs)
{
	return (long)regs->rax;
}

/* What static_entry in hooks.S expects. */
static inline void prepare_runtime_start(struct user_regs_struct *regs, uint64_t entry,
                                         uint64_t free_stack, uint64_t arena_variable)
{
	regs->rbx = regs->rsp;
	regs->r12 = regs->rip;
	regs->rsi = arena_variable;
	regs->rsp = free_stack;
	regs->rip = entry;
}
