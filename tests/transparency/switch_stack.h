// Saves the registers that a call must keep, and the stack pointer; then loads those of another stack.
#pragma once

#ifdef __cplusplus
extern "C"
#endif
	void
	switch_stack(void **save, void *load);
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
