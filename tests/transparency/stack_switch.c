// Stacks are switched in assembly, as fiber libraries do: no library call gives the switch away.
// calls: fiber=1 give=2000 take=2000 leaf=4000
#include "case.h"

void switch_stack(void **save, void *load);
__asm__(".pushsection .text\n"
        ".globl switch_stack\n"
        ".type switch_stack, @function\n"
        "switch_stack:\n"
#ifdef __aarch64__
        "  sub sp, sp, 96; stp x19, x20, [sp]; stp x21, x22, [sp, 16]; stp x23, x24, [sp, 32]\n"
        "  stp x25, x26, [sp, 48]; stp x27, x28, [sp, 64]; stp x29, x30, [sp, 80]\n"
        "  mov x2, sp; str x2, [x0]\n"
        "  mov sp, x1\n"
        "  ldp x19, x20, [sp]; ldp x21, x22, [sp, 16]; ldp x23, x24, [sp, 32]\n"
        "  ldp x25, x26, [sp, 48]; ldp x27, x28, [sp, 64]; ldp x29, x30, [sp, 80]; add sp, sp, 96\n"
#define SAVED_REGISTERS 11
#else
        "  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "  mov %rsp, (%rdi)\n"
        "  mov %rsi, %rsp\n"
        "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
#define SAVED_REGISTERS 6
#endif
        "  ret\n"
        ".size switch_stack, . - switch_stack\n"
        ".popsection");

enum {
	SLOTS = 8192
};
static _Alignas(16) void *stack[SLOTS];
static void *main_sp, *fiber_sp;
static unsigned mailbox;

TRACED void give(unsigned value)
{
	mailbox = value;
	switch_stack(&fiber_sp, main_sp);
	BARRIER();
}

TRACED unsigned take(void)
{
	switch_stack(&main_sp, fiber_sp);
	return mailbox;
}

TRACED void fiber(void)
{
	for (unsigned i = 0;; i++)
		give(leaf(i));
}

int main(void)
{
	unsigned sum = 0;
	void **frame = &stack[SLOTS - 16 - SAVED_REGISTERS % 2];
	frame[0] = (void *)fiber;
	frame[1] = (void *)abort;
	frame[-1] = frame; // the first frame pointer
	fiber_sp = frame - SAVED_REGISTERS;
	for (int i = 0; i < 2000; i++)
		sum = leaf(sum + take());
	printf("%u\n", sum);
}
