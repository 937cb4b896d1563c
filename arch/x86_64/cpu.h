/* What the runtime needs to know of x86-64. Freestanding. */
#pragma once

#include <elf.h>
#include <linux/audit.h>
#include <linux/sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "hook_frame.h"
#include "protocol/frame_entry.h"
#include "protocol/plan.h"
#include "protocol/syscall_verdict.h"

enum {
	INTEGER_ARGUMENT_REGISTERS = 6,
	RESULT_VECTOR_WORDS = 4,
	MAX_PAGE_SIZE = 4096,
};

/* As the hooks save them. Changes are loaded back into the registers. */
struct registers {
	uint64_t flags;
	uint64_t rbx, rbp, r11, r10, r9, r8, rdi, rsi, rcx, rdx, unused;
	uintptr_t hook_return;
	uint64_t rax;          /* from here on it is the trampoline's frame */
	uintptr_t jump_target; /* for SITE_TAIL_JUMP, if it is known */
};

#define CYCLE_COUNTER_CLOCK_SOURCE "tsc"
#define VDSO_CLOCK_GETTIME "__vdso_clock_gettime"

/* Whether a return address stays in its slot for as long as the call is open. */
#define RETURN_SLOT_LASTS true

#define POPPED_BY_RETURN 8 /* bytes of stack */

/* Comes first, with AT_HWCAP. */
static inline void adapt_to_cpu(uint64_t capabilities)
{
	(void)capabilities;
}

static inline uint64_t read_cycle_counter(void)
{
	return __builtin_ia32_rdtsc();
}

static inline char *thread_pointer(void)
{
	char *pointer;

	__asm__("mov %%fs:0, %0" : "=r"(pointer));
	return pointer;
}

#define SECCOMP_ARCHITECTURE AUDIT_ARCH_X86_64

static inline long raw_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;

	__asm__ volatile("syscall"
	                 : "+a"(number)
	                 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
	                 : "rcx", "r11", "memory");
	return number;
}

/* How much stack raw_syscall() takes. */
static inline size_t syscall_stack_need(void)
{
	return 0;
}

/* glibc's thread control block has kept these bytes unused since 2.10. */
enum {
	SPARE_TCB_OFFSET = 0x80,
	THREAD_ROOM = 512
};

/* Where each thread of a static program has THREAD_ROOM bytes for us, from its thread pointer. */
static inline intptr_t find_room_in_threads(Elf64_Phdr *thread_segment)
{
	(void)thread_segment;
	return SPARE_TCB_OFFSET;
}

/* Whether ordered trampolines work in a thread without restartable sequences. */
#define ORDERS_BY_SWAPPING false

/* There is none, since the trampolines do all the work. */
static inline uintptr_t ordered_hook(unsigned index)
{
	(void)index;
	return 0;
}

#define ROOM_IS_IN_THREAD_SEGMENT false

static inline void set_thread_pointer(uintptr_t *control_block)
{
	enum {
		ARCH_PRCTL = 158,
		SET_FS = 0x1002
	};

	control_block[0] = (uintptr_t)control_block;
	raw_syscall(ARCH_PRCTL, SET_FS, (long)control_block, 0, 0, 0, 0);
}

static inline uint64_t *argument_register(struct registers *regs, unsigned index)
{
	uint64_t *const in_order[] = { &regs->rdi, &regs->rsi, &regs->rdx,
		                       &regs->rcx, &regs->r8,  &regs->r9 };

	return in_order[index % INTEGER_ARGUMENT_REGISTERS];
}

static inline uint64_t result_register(const struct registers *regs, unsigned index)
{
	return index == 0 ? regs->rax : regs->rdx;
}

/* Whether the address of such a result must be noted on entry, since no register has it on exit. */
static inline bool forgets_result_address(unsigned result_parts)
{
	(void)result_parts;
	return false;
}

static inline void note_result_address(const struct registers *regs, const uintptr_t *slot,
                                       bool is_in_memory)
{
	(void)regs;
	(void)slot;
	(void)is_in_memory;
}

/* The pointer that a function returns, or the address of a result in memory. */
static inline uintptr_t result_address(const struct registers *regs, const uintptr_t *slot)
{
	(void)slot;
	return regs->rax;
}

uint64_t read_vector_word(unsigned index);

/* fxsave reads st(0) without raising an exception when the x87 stack is empty. */
static inline void read_long_double_result(uint64_t words[2])
{
	_Alignas(16) uint64_t state[64];

	__asm__("fxsave %0" : "=m"(state));
	words[0] = state[4];
	words[1] = state[5] & 0xffff;
}

/* Where the return address of the call lies that a trampoline has called its hook for. */
static inline uintptr_t *slot_of(struct registers *regs)
{
	return (uintptr_t *)((char *)&regs->rax + HOOK_FRAME);
}

static inline uintptr_t return_address_in(const uintptr_t *slot)
{
	return *slot;
}

static inline uintptr_t frame_pointer_of(const struct registers *regs)
{
	return regs->rbp;
}

static inline uintptr_t jump_target(const struct registers *regs)
{
	return regs->jump_target;
}

/* From the hook at an entry: another function runs instead. */
static inline void divert_call(struct registers *regs, uintptr_t function)
{
	regs->hook_return = function;
}

/* The slot of a function that has called mcount. For SLOT_UNKNOWN, somewhere in its frame. */
static inline uintptr_t *find_return_slot(struct registers *regs, enum hook kind,
                                          const struct plan_function *function)
{
	uintptr_t *own = slot_of(regs);

	if (function->slot == SLOT_PUSHED)
		return own + 1 + function->slot_offset / sizeof(*own);
	if (kind != HOOK_MCOUNT || function->slot == SLOT_UNKNOWN)
		return own + 1;
	if (function->slot == SLOT_REALIGNED)
		return *(uintptr_t **)(regs->rbp - function->slot_offset) - 1;
	return (uintptr_t *)regs->rbp + 1;
}

/* A cache entry's `distance` for -finstrument-functions. `frame` is the caller's stack pointer. */
static inline uintptr_t distance_to_slot(const uintptr_t *slot, const uintptr_t *frame,
                                         const uintptr_t *frame_pointer)
{
	(void)frame_pointer;
	return (uintptr_t)(slot - frame);
}

static inline const uintptr_t *first_stack_argument(const uintptr_t *return_slot)
{
	return return_slot + 1;
}

enum {
	CODE_BEFORE_RETURN = 7,
	CODE_AT_RETURN = 9
};

/* `end` has CODE_BEFORE_RETURN readable bytes before it. */
static inline bool ends_with_call(const uint8_t *end)
{
	if (end[-5] == 0xe8)
		return true;
	for (int length = 2; length <= CODE_BEFORE_RETURN; length++)
		if (end[-length] == 0xff && (end[1 - length] & 0x38) == 0x10)
			return true;
	return false;
}

static inline bool is_signal_return(const uint8_t *code)
{
	static const uint8_t rt_sigreturn[CODE_AT_RETURN] = { 0x48, 0xc7, 0xc0, 15,  0,
		                                              0,    0,    0x0f, 0x05 };

	for (size_t i = 0; i < sizeof(rt_sigreturn); i++)
		if (code[i] != rt_sigreturn[i])
			return false;
	return true;
}

/* Words of glibc's jmp_buf. */
enum {
	JUMP_BUFFER_SP = 6,
	JUMP_BUFFER_PC = 7
};

static inline __attribute__((always_inline)) uintptr_t stack_pointer(void)
{
	uintptr_t sp;

	__asm__ volatile("mov %%rsp, %0" : "=r"(sp) : : "memory");
	return sp;
}

static inline uintptr_t context_sp(const uint64_t *ucontext)
{
	return ucontext[20];
}

/* The low end of its stack if it is fresh from makecontext, which aligns as after a call. Else 0.
 */
static inline uintptr_t context_new_stack(const uint64_t *ucontext)
{
	uintptr_t low = ucontext[2], sp = context_sp(ucontext);

	return sp % 16 == 8 && low < sp && low + ucontext[4] - sp < 256 ? low : 0;
}

/* Where a handler's signal arrived, or 0 if that was on the alternate stack. */
static inline uintptr_t interrupted_sp(const uintptr_t *handler_slot)
{
	const uint64_t *ucontext = handler_slot + 1;

	if (ucontext[1]) /* the kernel leaves no uc_link, so this was only a copy of the slot */
		return 0;
	return context_sp(ucontext) - ucontext[2] <= ucontext[4] ? 0 : context_sp(ucontext);
}

/* The register in which a landing pad is told which handler matched; 0 means none did. */
enum {
	EXCEPTION_SELECTOR_REGISTER = 1
};

/*
 * Writes a CIE and an FDE for the one byte at `pc`, and returns the FDE. The frame has `pushed`
 * bytes and interrupts the code at `origin`; or if that is 0, it has just been called. libgcc tells
 * frames apart by their CFA, so this one's is one word higher than that of the code it stands for.
 */
static inline const void *write_frame_entry(uint64_t entry[FRAME_ENTRY_WORDS], uintptr_t pc,
                                            uintptr_t origin, uint32_t pushed)
{
	enum {
		SP = 7,
		PC = 16
	};
	const uint8_t called[] = { 0, CFI_DEF_CFA, SP, TWO_BYTE_NUMBER(pushed + 8), CFI_OFFSET + PC,
		                   1 };
	const uint8_t interrupted[] = { 0, CFI_DEF_CFA, SP, TWO_BYTE_NUMBER(pushed + 8) };
	uint8_t *rules = begin_frame_entry(entry, pc, origin != 0, PC);

	if (origin) {
		__builtin_memcpy(rules, interrupted, sizeof(interrupted));
		write_resume_rules(rules + sizeof(interrupted), SP, PC, origin, pushed);
	} else {
		__builtin_memcpy(rules, called, sizeof(called));
	}
	return entry + CIE_WORDS;
}

/* Adds `distance` to a plan's 32-bit displacement. */
static inline void apply_fixup(uint8_t *place, intptr_t distance)
{
	int32_t value;

	__builtin_memcpy(&value, place, sizeof(value));
	value += (int32_t)distance;
	__builtin_memcpy(place, &value, sizeof(value));
}

/* How far the trampoline area may be from a module's code, and from all of the module. */
#define TRAMPOLINE_AREA_REACH ((intptr_t)INT32_MAX)
#define TRAMPOLINE_AREA_DATA_REACH ((intptr_t)INT32_MAX)

/* Makes code that was just written the code that runs. */
static inline void synchronize_code(const void *start, size_t size)
{
	(void)start;
	(void)size;
}

/* The system call hooks. */

static inline uint64_t syscall_number(const struct registers *regs)
{
	return regs->rax;
}

static inline uint64_t *syscall_result_register(struct registers *regs)
{
	return &regs->rax;
}

/* For the system calls that only some CPUs have. False if this is none of them. */
static inline bool clone_flags_of_fork(uint64_t number, uint64_t *flags)
{
	*flags = number == SYS_vfork ? CLONE_VM | CLONE_VFORK : 0;
	return number == SYS_fork || number == SYS_vfork;
}

static inline uint64_t syscall_argument(struct registers *regs, unsigned index)
{
	return index == 3 ? regs->r10 : *argument_register(regs, index);
}

enum {
	CLONE_TLS_ARGUMENT = 4
};

/* The instruction overwrites %rcx anyway. */
static inline void set_syscall_verdict(struct registers *regs, enum syscall_verdict verdict)
{
	regs->rcx = verdict;
}
