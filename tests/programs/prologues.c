/*
 * Functions whose first bytes are hard to replace, in assembly so that no compiler changes them.
 * There is no padding between them unless it is asked for. Each is called ten times.
 */
#include <stdio.h>

#define BEGIN(name) ".globl " #name "\n.type " #name ", @function\n" #name ":\n.cfi_startproc\n"
#define END(name) ".cfi_endproc\n.size " #name ", . - " #name "\n"
#define PADDING ".skip 16, 0xcc\n"

long base = 1000;

long triple(long x)
{
	return 3 * x;
}

/* clang-format off */
__asm__(".pushsection .text\n"
	BEGIN(rip_relative) "addq $1, base(%rip); mov base(%rip), %rax; ret\n" END(rip_relative)
	BEGIN(short_branch) "test %edi, %edi; jz 1f; lea 7(%rdi), %rax; ret; 1: mov $-1, %rax; ret\n" END(short_branch)
	BEGIN(long_branch) "test %edi, %edi; jz 1f; lea 9(%rdi), %rax; ret; .skip 200, 0x90; 1: mov $-2, %rax; ret\n" END(long_branch)
	BEGIN(counted_branch) "mov %edi, %ecx; jrcxz 1f; lea 3(%rdi), %rax; ret; 1: mov $-3, %rax; ret\n" END(counted_branch)
	BEGIN(early_call) "push %rax; .cfi_adjust_cfa_offset 8; call triple; pop %rdx; .cfi_adjust_cfa_offset -8; inc %rax; ret\n" END(early_call)
	BEGIN(landing_mark) "endbr64; lea 1(%rdi, %rdi), %rax; ret\n" END(landing_mark)
	BEGIN(loop_at_entry) "1: sub $3, %rdi; jns 1b; mov %rdi, %rax; ret\n" END(loop_at_entry)
	BEGIN(loop_from_near) "xor %eax, %eax; 1: add %rdi, %rax; .skip 60, 0x90; dec %rdi; jns 1b; ret\n" END(loop_from_near)
	BEGIN(loop_from_far) "xor %eax, %eax; 1: add %rdi, %rax; .skip 300, 0x90; dec %rdi; jns 1b; ret\n" END(loop_from_far)
	BEGIN(table_into_head) "xor %eax, %eax\n"
		"1: inc %eax; dec %rdi; js 2f; lea 3f(%rip), %rdx; movslq (%rdx), %rcx; add %rdx, %rcx; jmp *%rcx; 2: ret\n"
		".pushsection .rodata; .p2align 2; 3: .long 1b - 3b; .long 0; .popsection\n" END(table_into_head)
	PADDING
	BEGIN(into_padding) "mov %edi, %eax; ret\n" END(into_padding)
	PADDING
	".skip 200, 0\n"
	BEGIN(needs_island) "mov %edi, %eax; ret\n" END(needs_island)
	BEGIN(gives_island) "lea 1(%rdi), %rax; add %rax, %rax; add %rdi, %rax; add %rdi, %rax; ret\n" END(gives_island)
	BEGIN(one_byte) "ret\n" END(one_byte)
	BEGIN(red_zone) "mov %rdi, -8(%rsp); shlq -8(%rsp); mov -8(%rsp), %rax; ret\n" END(red_zone)
	".globl __alias\n.type __alias, @function\n.set __alias, red_zone\n"
	".popsection");

#define ALL(X) \
	X(rip_relative) X(short_branch) X(long_branch) X(counted_branch) X(early_call) \
	X(landing_mark) X(loop_at_entry) X(loop_from_near) X(loop_from_far) X(table_into_head) \
	X(into_padding) X(needs_island) X(gives_island) X(red_zone)
/* clang-format on */
#define DECLARE(name) long name(long);
#define CALL(name) printf(" %ld", name(i));

ALL(DECLARE)
void one_byte(void);

int main(void)
{
	for (long i = 0; i < 10; i++) {
		ALL(CALL)
		one_byte();
		putchar('\n');
	}
	return 0;
}
