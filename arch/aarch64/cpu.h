/*
 * What the runtime needs to know of AArch64. Freestanding.
 *
 * A call leaves its return address in x30. A trampoline pushes that before it calls a hook, to the
 * word below the caller's stack pointer: this is the call's slot, for as long as the hook runs.
 */
#pragma once

#include <elf.h>
#include <linux/audit.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "protocol/frame_entry.h"
#include "protocol/plan.h"
#include "protocol/syscall_verdict.h"

enum {
	INTEGER_ARGUMENT_REGISTERS = 8,
	RESULT_VECTOR_WORDS = 16,
	MAX_PAGE_SIZE = 65536,
};

/* As the hooks save them. Changes are loaded back into the registers. */
struct registers {
	uint64_t frame_pointer;
	uint64_t flags;
	uint64_t x[19]; /* x16 has the site */
	uintptr_t hook_return;
	uintptr_t jump_target; /* from here on it is the trampoline's frame */
	uint64_t padding;
	uint64_t x16;
	uintptr_t return_address;
};

#define CYCLE_COUNTER_CLOCK_SOURCE "arch_sys_counter"
#define VDSO_CLOCK_GETTIME "__kernel_clock_gettime"

/* Whether a return address stays in its slot for as long as the call is open. */
#define RETURN_SLOT_LASTS false

#define POPPED_BY_RETURN 0 /* bytes of stack */

/* In hooks.S. */
extern bool has_scalable_vectors;
long syscall_keeping_vectors(long a, long b, long c, long d, long e, long f, long number);
void save_vector_registers(uint64_t words[16]);
void diverted_call(void);

/* Comes first, with AT_HWCAP. */
static inline void adapt_to_cpu(uint64_t capabilities)
{
	enum {
		CAPABILITY_SVE = 1 << 22
	};

	has_scalable_vectors = capabilities & CAPABILITY_SVE;
}

/* Without the barrier, the counter may be read ahead of the instructions before it. */
static inline uint64_t read_cycle_counter(void)
{
	uint64_t ticks;

	__asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}

static inline char *thread_pointer(void)
{
	char *pointer;

	__asm__ volatile("mrs %0, tpidr_el0" : "=r"(pointer));
	return pointer;
}

#define SECCOMP_ARCHITECTURE AUDIT_ARCH_AARCH64

/* A system call cuts the SVE registers down to 128 bits, and they may hold the program's values. */
static inline long raw_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	return syscall_keeping_vectors(a, b, c, d, e, f, number);
}

/* How much stack raw_syscall() takes. */
static inline size_t syscall_stack_need(void)
{
	size_t half = 0;

	if (has_scalable_vectors)
		__asm__ volatile(".arch_extension sve\n\trdvl %0, #17" : "=r"(half));
	return 2 * half;
}

/* glibc's thread control block has no bytes to spare. */
enum {
	SPARE_TCB_OFFSET = 0,
	THREAD_ROOM = 512
};

/*
 * Where each thread of a static program has THREAD_ROOM bytes for us, from its thread pointer. They
 * are added to the end of the program's own thread-local storage, which follows a header.
 */
static inline intptr_t find_room_in_threads(Elf64_Phdr *thread_segment)
{
	const uint64_t header = 16;
	uint64_t start = thread_segment->p_align > header ? thread_segment->p_align : header;
	uint64_t used = (thread_segment->p_memsz + header - 1) & -header;

	thread_segment->p_memsz = used + THREAD_ROOM;
	return (intptr_t)(start + used);
}

/* Whether ordered trampolines work in a thread without restartable sequences. */
#define ORDERS_BY_SWAPPING true

/* In ordered.S. They lie in the order of their indexes. */
static inline uintptr_t ordered_hook(unsigned index)
{
	extern const uintptr_t ordered_hooks[];

	return ordered_hooks[index];
}

#define ROOM_IS_IN_THREAD_SEGMENT true

static inline void set_thread_pointer(uintptr_t *control_block)
{
	__asm__ volatile("msr tpidr_el0, %0" : : "r"(control_block) : "memory");
}

static inline uint64_t *argument_register(struct registers *regs, unsigned index)
{
	return &regs->x[index % INTEGER_ARGUMENT_REGISTERS];
}

static inline uint64_t result_register(const struct registers *regs, unsigned index)
{
	return regs->x[index != 0];
}

/*
 * The address for a result in memory comes in x8, which the function need not keep. So it is noted
 * under the call's slot. If another call has taken the entry since, the result is unreadable.
 */
struct result_address {
	uintptr_t address; /* 0 if the result is a pointer in x0 */
	uintptr_t check;
};

enum {
	UNREADABLE_ADDRESS = 1 /* 0 would be shown as a null pointer */
};

extern struct result_address result_addresses[1 << 14];

static inline volatile struct result_address *result_address_of(const uintptr_t *slot)
{
	return &result_addresses[(uintptr_t)slot * 0x9e3779b97f4a7c15 >> (64 - 14)];
}

static inline uintptr_t result_address_check(uintptr_t address, const uintptr_t *slot)
{
	const uintptr_t fnv_prime = 0x100000001b3;

	return address * fnv_prime + (uintptr_t)slot;
}

/* Whether the address of such a result must be noted on entry, since no register has it on exit. */
static inline bool forgets_result_address(unsigned result_parts)
{
	return result_parts & (RESULT_POINTEE | RESULT_STD_STRING);
}

static inline void note_result_address(const struct registers *regs, const uintptr_t *slot,
                                       bool is_in_memory)
{
	uintptr_t address = is_in_memory ? regs->x[8] : 0;

	result_address_of(slot)->address = address;
	result_address_of(slot)->check = result_address_check(address, slot);
}

/* The pointer that a function returns, or the address of a result in memory. */
static inline uintptr_t result_address(const struct registers *regs, const uintptr_t *slot)
{
	uintptr_t address = result_address_of(slot)->address;

	if (result_address_of(slot)->check != result_address_check(address, slot))
		return UNREADABLE_ADDRESS;
	return address ? address : regs->x[0];
}

/* Each vector register gives four words. A struct of small floats has one in each register. */
enum vector_word {
	VECTOR_LOW,
	VECTOR_HIGH,
	VECTOR_SINGLES, /* of this register and the next */
	VECTOR_HALVES,  /* of this one and the next three */
	VECTOR_WORDS,
};

static inline uint64_t read_vector_word(unsigned index)
{
	unsigned number = index / VECTOR_WORDS, kind = index % VECTOR_WORDS;
	unsigned bits = kind == VECTOR_SINGLES ? 32 : 16;
	uint64_t words[16], packed = 0;

	save_vector_registers(words);
	if (kind <= VECTOR_HIGH)
		return words[(2 * number + kind) % 16];
	for (unsigned shift = 0; shift < 64; shift += bits)
		packed |= (words[2 * number++ % 16] & ((1ULL << bits) - 1)) << shift;
	return packed;
}

/* No result has this part, since a long double is in a vector register. */
static inline void read_long_double_result(uint64_t words[2])
{
	words[0] = words[1] = 0;
}

/* Where the return address of the call lies that a trampoline has called its hook for. */
static inline uintptr_t *slot_of(struct registers *regs)
{
	return &regs->return_address;
}

/* The word in the slot may carry a pointer authentication code, which is stripped. */
static inline uintptr_t return_address_in(const uintptr_t *slot)
{
	register uintptr_t address __asm__("x30") = *slot;

	__asm__("hint 7" : "+r"(address)); /* xpaclri */
	return address;
}

static inline uintptr_t frame_pointer_of(const struct registers *regs)
{
	return regs->frame_pointer;
}

static inline uintptr_t jump_target(const struct registers *regs)
{
	return regs->jump_target;
}

/* From the hook at an entry: another function runs instead. */
static inline void divert_call(struct registers *regs, uintptr_t function)
{
	regs->x16 = function;
	regs->hook_return = (uintptr_t)diverted_call;
}

/* No hook is called from mcount here. */
static inline uintptr_t *find_return_slot(struct registers *regs, enum hook kind,
                                          const struct plan_function *function)
{
	(void)kind;
	(void)function;
	return slot_of(regs);
}

/*
 * A cache entry's `distance` for -finstrument-functions. `frame` is the caller's stack pointer. If
 * the frame pointer counts instead, the bits are inverted.
 */
static inline uintptr_t distance_to_slot(const uintptr_t *slot, const uintptr_t *frame,
                                         const uintptr_t *frame_pointer)
{
	return frame_pointer ? ~(uintptr_t)(slot - frame_pointer) : (uintptr_t)(slot - frame);
}

static inline const uintptr_t *first_stack_argument(const uintptr_t *return_slot)
{
	return return_slot + 1;
}

enum {
	CODE_BEFORE_RETURN = 4,
	CODE_AT_RETURN = 8
};

static inline uint32_t instruction_word(const uint8_t *code)
{
	uint32_t word;

	__builtin_memcpy(&word, code, sizeof(word));
	return word;
}

/* `end` has CODE_BEFORE_RETURN readable bytes before it: bl, or blr in any of its forms. */
static inline bool ends_with_call(const uint8_t *end)
{
	return instruction_word(end - 4) >> 26 == 0x25 ||
	       (instruction_word(end - 4) & 0xfeff0000) == 0xd63f0000;
}

/* mov x8, #SYS_rt_sigreturn; svc #0 */
static inline bool is_signal_return(const uint8_t *code)
{
	return instruction_word(code) == 0xd2801168 && instruction_word(code + 4) == 0xd4000001;
}

/* Words of glibc's jmp_buf. */
enum {
	JUMP_BUFFER_SP = 13,
	JUMP_BUFFER_PC = 11
};

static inline __attribute__((always_inline)) uintptr_t stack_pointer(void)
{
	uintptr_t sp;

	__asm__ volatile("mov %0, sp" : "=r"(sp) : : "memory");
	return sp;
}

static inline uintptr_t context_sp(const uint64_t *ucontext)
{
	return ucontext[54];
}

/* The low end of its stack if it is fresh from makecontext, which leaves no frame pointer. Else 0.
 */
static inline uintptr_t context_new_stack(const uint64_t *ucontext)
{
	uintptr_t low = ucontext[2], sp = context_sp(ucontext), frame_pointer = ucontext[52];

	return !frame_pointer && low < sp && low + ucontext[4] - sp < 256 ? low : 0;
}

/* Where a handler's signal arrived, or 0 if that was on the alternate stack. */
static inline uintptr_t interrupted_sp(const uintptr_t *handler_slot)
{
	enum {
		SIGINFO_WORDS = 16
	};
	const uint64_t *ucontext = handler_slot + 1 + SIGINFO_WORDS;

	return context_sp(ucontext) - ucontext[2] <= ucontext[4] ? 0 : context_sp(ucontext);
}

/* The register in which a landing pad is told which handler matched; 0 means none did. */
enum {
	EXCEPTION_SELECTOR_REGISTER = 1
};

/*
 * Writes a CIE and an FDE for the one byte at `pc`, and returns the FDE. The frame interrupts the
 * code at `origin`; or if that is 0, it has just been called. If it has `pushed` bytes, x30 is the
 * topmost word. libgcc tells frames apart by their CFA, so this one's is one word higher than that
 * of the code it stands for.
 */
static inline const void *write_frame_entry(uint64_t entry[FRAME_ENTRY_WORDS], uintptr_t pc,
                                            uintptr_t origin, uint32_t pushed)
{
	enum {
		LINK = 30,
		SP = 31,
		INTERRUPTED_PC = 96, /* the column that libgcc has for this */
	};
	const uint8_t frame[] = { 0, CFI_DEF_CFA, SP, TWO_BYTE_NUMBER(pushed + (origin ? 8 : 0)) };
	const uint8_t saved_link[] = { CFI_EXPRESSION, LINK, 3, CFI_OP_BREG + SP,
		                       TWO_BYTE_NUMBER(pushed - 8) };
	uint8_t *rules = begin_frame_entry(entry, pc, origin != 0, origin ? INTERRUPTED_PC : LINK);

	__builtin_memcpy(rules, frame, sizeof(frame));
	if (pushed)
		__builtin_memcpy(rules + sizeof(frame), saved_link, sizeof(saved_link));
	if (origin)
		write_resume_rules(rules + sizeof(frame) + sizeof(saved_link), SP, INTERRUPTED_PC,
		                   origin, pushed);
	return entry + CIE_WORDS;
}

/* Adds `distance`, whole pages of 4 KB, to a plan's b, bl or adrp. `place` is any byte of it. */
static inline void apply_fixup(uint8_t *place, intptr_t distance)
{
	uint8_t *start = place - (uintptr_t)place % 4;
	uint32_t word = instruction_word(start);

	if ((word & 0x7c000000) == 0x14000000) {
		word = (word & 0xfc000000) | ((word + (uint32_t)(distance >> 2)) & 0x03ffffff);
	} else {
		uint32_t pages =
			((word >> 3 & 0x1ffffc) | (word >> 29 & 3)) + (uint32_t)(distance >> 12);

		word = (word & 0x9f00001f) | (pages & 0x1ffffc) << 3 | (pages & 3) << 29;
	}
	__builtin_memcpy(start, &word, sizeof(word));
}

/* How far the trampoline area may be from a module's code, and from all of the module. */
#define TRAMPOLINE_AREA_REACH ((intptr_t)1 << 27)
#define TRAMPOLINE_AREA_DATA_REACH ((intptr_t)1 << 32)

/* Makes code that was just written the code that runs, on every core. */
static inline void synchronize_code(const void *start, size_t size)
{
	uintptr_t end = (uintptr_t)start + size, caches;

	__asm__ volatile("mrs %0, ctr_el0" : "=r"(caches));

	uintptr_t data_line = 4UL << (caches >> 16 & 15), code_line = 4UL << (caches & 15);
	for (uintptr_t line = (uintptr_t)start & -data_line; line < end; line += data_line)
		__asm__ volatile("dc cvau, %0" : : "r"(line) : "memory");
	__asm__ volatile("dsb ish" : : : "memory");
	for (uintptr_t line = (uintptr_t)start & -code_line; line < end; line += code_line)
		__asm__ volatile("ic ivau, %0" : : "r"(line) : "memory");
	__asm__ volatile("dsb ish; isb" : : : "memory");
}

/* The system call hooks. */

/* The kernel looks only at its lower half. */
static inline uint64_t syscall_number(const struct registers *regs)
{
	return (uint32_t)regs->x[8];
}

static inline uint64_t *syscall_result_register(struct registers *regs)
{
	return &regs->x[0];
}

/* For the system calls that only some CPUs have. False if this is none of them. */
static inline bool clone_flags_of_fork(uint64_t number, uint64_t *flags)
{
	(void)number;
	*flags = 0;
	return false;
}

static inline uint64_t syscall_argument(struct registers *regs, unsigned index)
{
	return *argument_register(regs, index);
}

enum {
	CLONE_TLS_ARGUMENT = 3
};

/* The trampoline has two instructions for each. SYSCALL_IN_PLACE may be set first, and then
 * another. */
static inline void set_syscall_verdict(struct registers *regs, enum syscall_verdict verdict)
{
	regs->hook_return += 2 * sizeof(uint32_t) * verdict;
}
