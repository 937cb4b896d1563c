/* The registers of a process that is stopped under ptrace. */
#pragma once

#include <elf.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#define SYSCALL_INSTRUCTION 0xd4000001L

/* What a called function may change besides the general registers. The first that exists has all.
 */
#define VECTOR_REGISTER_SETS NT_ARM_SVE, NT_PRFPREG

/* The bits of a saved return address that are not its signature. */
#define ADDRESS_MASK 0xffffffffffffULL

enum {
	RELATIVE_RELOCATION = R_AARCH64_RELATIVE,
	SYSCALL_INSTRUCTION_SIZE = 4,
	INSTRUCTION_ALIGNMENT = 4,
	DWARF_REGISTER_COUNT = 32,
	RED_ZONE = 0,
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

static inline void list_syscall_arguments(const struct user_regs_struct *regs,
                                          uint64_t arguments[6])
{
	memcpy(arguments, regs->regs, 6 * sizeof(*arguments));
}

static inline void set_stack_pointer(struct user_regs_struct *regs, uint64_t address)
{
	regs->sp = address;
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

static inline void set_instruction_pointer(struct user_regs_struct *regs, uint64_t address)
{
	regs->pc = address;
}

/*
 * At a stop for a signal or an interruption: the system call that it came out of, or -1. Here none
 * can be made again, since a result of EINTR has overwritten the first argument.
 */
static inline long interrupted_syscall(const struct user_regs_struct *regs)
{
	(void)regs;
	return -1;
}

/* The same stop: whether a call was waiting. If it goes on doing so, the kernel has stepped back.
 */
static inline bool is_waiting_in_syscall(pid_t tid, const struct user_regs_struct *regs)
{
	uint64_t address =
		regs->pc - ((long)regs->regs[0] == -EINTR ? SYSCALL_INSTRUCTION_SIZE : 0);

	return (uint32_t)ptrace(PTRACE_PEEKTEXT, tid, address, NULL) == SYSCALL_INSTRUCTION;
}

static inline void set_syscall_result(struct user_regs_struct *regs, long result)
{
	regs->regs[0] = (uint64_t)result;
}

/* The functions below are for the stop at the start of a system call. */
static inline long entered_syscall(const struct user_regs_struct *regs)
{
	return (int)regs->regs[8];
}

/* If a function has just returned to it. */
static inline uint64_t call_result_at_syscall(const struct user_regs_struct *regs)
{
	return regs->regs[0];
}

static inline bool replace_syscall(pid_t tid, struct user_regs_struct *regs, long number)
{
	(void)regs;
	return ptrace(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL,
	              &(struct iovec){ &(int){ (int)number }, sizeof(int) }) == 0;
}

static inline void prepare_call(struct user_regs_struct *regs, uint64_t function,
                                const uint64_t arguments[3], uint64_t stack, uint64_t way_back)
{
	enum {
		KIND_OF_LAST_BRANCH = 3 << 10 /* which BTI would check the function against */
	};

	regs->pc = function;
	regs->sp = stack;
	regs->regs[30] = way_back;
	memcpy(regs->regs, arguments, 3 * sizeof(*arguments));
	regs->pstate &= ~(uint64_t)KIND_OF_LAST_BRANCH;
}

/* The stack pointer follows x30 in both. */
static inline void list_dwarf_registers(const struct user_regs_struct *regs,
                                        uint64_t values[DWARF_REGISTER_COUNT])
{
	memcpy(values, regs, DWARF_REGISTER_COUNT * sizeof(*values));
	values[30] &= ADDRESS_MASK;
}

/*
 * Whether the first of these words on a stack is where a signal arrived: the flags, padding and the
 * header of the vector registers follow it in the kernel's frame.
 */
static inline bool is_interrupted_address(const uint64_t *words, size_t count)
{
	const uint64_t vectors_header = 0x21046508001;

	return count > 3 && words[3] == vectors_header;
}

/* A program writes that register by itself. */
static inline bool sets_thread_pointer(long system_call)
{
	(void)system_call;
	return false;
}
