/* The registers of a process that is stopped under ptrace. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

#define SYSCALL_INSTRUCTION 0x050fL
#define ADDRESS_MASK UINT64_MAX /* of a return address on the stack */

/* What a called function may change besides the general registers. The first that exists has all.
 */
#define VECTOR_REGISTER_SETS NT_X86_XSTATE, NT_PRFPREG

enum {
	RELATIVE_RELOCATION = R_X86_64_RELATIVE,
	SYSCALL_INSTRUCTION_SIZE = 2,
	INSTRUCTION_ALIGNMENT = 1,
	DWARF_REGISTER_COUNT = 17,
	RED_ZONE = 128,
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

static inline void list_syscall_arguments(const struct user_regs_struct *regs,
                                          uint64_t arguments[6])
{
	const uint64_t in_order[6] = { regs->rdi, regs->rsi, regs->rdx,
		                       regs->r10, regs->r8,  regs->r9 };

	memcpy(arguments, in_order, sizeof(in_order));
}

static inline void set_stack_pointer(struct user_regs_struct *regs, uint64_t address)
{
	regs->rsp = address;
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

static inline void set_instruction_pointer(struct user_regs_struct *regs, uint64_t address)
{
	regs->rip = address;
}

/* At a stop for a signal or an interruption: the system call that it came out of, or -1. */
static inline long interrupted_syscall(const struct user_regs_struct *regs)
{
	return (long)regs->orig_rax;
}

/* The same stop: whether that call was waiting, and will go on doing so. */
static inline bool is_waiting_in_syscall(__attribute__((unused)) pid_t tid,
                                         const struct user_regs_struct *regs)
{
	enum {
		FIRST_RESTART_CODE = 512,
		LAST_RESTART_CODE = 516
	};

	return interrupted_syscall(regs) >= 0 && -regs->rax >= FIRST_RESTART_CODE &&
	       -regs->rax <= LAST_RESTART_CODE;
}

static inline void set_syscall_result(struct user_regs_struct *regs, long result)
{
	regs->rax = (uint64_t)result;
}

/* These four are for the stop at the start of a system call. */
static inline long entered_syscall(const struct user_regs_struct *regs)
{
	return (long)regs->orig_rax;
}

/* If a function has just returned to it. */
static inline uint64_t call_result_at_syscall(const struct user_regs_struct *regs)
{
	return regs->orig_rax;
}

static inline bool replace_syscall(pid_t tid, struct user_regs_struct *regs, long number)
{
	regs->orig_rax = (uint64_t)number;
	return ptrace(PTRACE_SETREGS, tid, NULL, regs) == 0;
}

/* The word below `stack` will hold `way_back` too. */
static inline void prepare_call(struct user_regs_struct *regs, uint64_t function,
                                const uint64_t arguments[3], uint64_t stack, uint64_t way_back)
{
	enum {
		DIRECTION_FLAG = 1 << 10
	};

	regs->rip = function;
	regs->rsp = stack - sizeof(way_back);
	regs->rdi = arguments[0];
	regs->rsi = arguments[1];
	regs->rdx = arguments[2];
	regs->rax = 0;
	regs->eflags &= ~(uint64_t)DIRECTION_FLAG;
}

static inline void list_dwarf_registers(const struct user_regs_struct *regs,
                                        uint64_t values[DWARF_REGISTER_COUNT])
{
	const uint64_t in_order[DWARF_REGISTER_COUNT] = {
		regs->rax, regs->rdx, regs->rcx, regs->rbx, regs->rsi, regs->rdi,
		regs->rbp, regs->rsp, regs->r8,  regs->r9,  regs->r10, regs->r11,
		regs->r12, regs->r13, regs->r14, regs->r15, regs->rip,
	};

	memcpy(values, in_order, sizeof(in_order));
}

/* Whether the first of these words on a stack is where a signal arrived: the flags and the code
 * segment follow it in the kernel's frame. */
static inline bool is_interrupted_address(const uint64_t *words, size_t count)
{
	enum {
		USER_CODE = 0x33,
		FLAGS_ALWAYS_SET = 0x202,
		FLAGS_LIMIT = 1 << 22
	};

	return count > 2 && (words[2] & 0xffffffffffff) == USER_CODE && words[1] < FLAGS_LIMIT &&
	       (words[1] & FLAGS_ALWAYS_SET) == FLAGS_ALWAYS_SET;
}

static inline bool sets_thread_pointer(long system_call)
{
	return system_call == SYS_arch_prctl;
}
