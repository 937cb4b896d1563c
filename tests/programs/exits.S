/*
 * Functions that end in awkward ways. Each takes a number and returns one. No padding lies between
 * them, so a patch has only the function's own bytes.
 */
#define FUNCTION(name) .globl name; .type name, @function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name
#define PUSH(register) push register; .cfi_adjust_cfa_offset 8
#define POP(register) pop register; .cfi_adjust_cfa_offset -8

	.text
FUNCTION(add_ten)
	lea 10(%rdi), %rax
	nop
	ret
END(add_ten)

FUNCTION(lone_return)
	mov $7, %eax
	test %edi, %edi
	jz 1f
	add $1, %eax
	cmp $1, %edi
	je 1f
	add $1, %eax
1:	ret
END(lone_return)

FUNCTION(return_after_call)
	add $100, %rdi
	nop
	call add_ten
	ret
END(return_after_call)

FUNCTION(short_wrapper)
	PUSH(%rax)
	call *%rsi
	POP(%rcx)
	ret
END(short_wrapper)

FUNCTION(calls_at_once)
	lea add_ten(%rip), %rsi
	jmp short_wrapper
END(calls_at_once)

FUNCTION(returns_in_a_table)
	lea 4f(%rip), %rdx
	movslq (%rdx, %rdi, 4), %rcx
	add %rdx, %rcx
	lea 20(%rdi), %rax
	jmp *%rcx
1:	ret
2:	ret
3:	ret
END(returns_in_a_table)
	.section .rodata
	.balign 4
4:	.long 1b - 4b, 2b - 4b, 3b - 4b
	.text

/* The code takes an address inside its table, as for a next array that counts from 1. */
FUNCTION(table_seems_shorter)
	lea 3f + 8(%rip), %rsi
	lea 3f(%rip), %rdx
	movslq (%rdx, %rdi, 4), %rcx
	add %rdx, %rcx
	mov $25, %eax
	jmp *%rcx
1:	add $1, %rax
	add $1, %rax
2:	inc %eax
	ret
END(table_seems_shorter)
	.section .rodata
	.balign 4
3:	.long 1b - 3b, 1b - 3b, 2b - 3b
	.text

FUNCTION(tail_branch)
	cmp $1, %rdi
	je add_ten
	ja lone_return
	mov $30, %eax
	ret
END(tail_branch)

FUNCTION(tail_branch_to_library)
	neg %rdi
	jnz labs@PLT
	mov $40, %eax
	ret
END(tail_branch_to_library)

FUNCTION(tail_jump_by_register)
	lea add_ten(%rip), %rax
	jmp *%rax
END(tail_jump_by_register)

FUNCTION(split)
	PUSH(%rbx)
	mov $50, %ebx
	test %edi, %edi
	jnz split.cold
1:	mov %rbx, %rax
	POP(%rbx)
	ret
END(split)

	.section .text.unlikely, "ax"
	.type split.cold, @function
split.cold:
	.cfi_startproc
	.cfi_def_cfa_offset 16
	call add_ten
	mov %rax, %rbx
	cmp $11, %eax
	je 1b
	POP(%rbx)
	ret
END(split.cold)
	.text

FUNCTION(split_by_bolt)
	mov $45, %eax
	test %edi, %edi
	jnz split_by_bolt.warm
	ret
END(split_by_bolt)

FUNCTION(split_by_bolt.warm)
	lea 45(%rdi), %rax
	nop
	ret
END(split_by_bolt.warm)

/* Nothing but the table ties its part to it. */
FUNCTION(split_by_table)
	PUSH(%rbx)
	lea 2f(%rip), %rbx
	jmp *(%rbx, %rdi, 8)
1:	mov $55, %eax
	POP(%rbx)
	ret
END(split_by_table)

	.section .text.unlikely
	.type split_by_table.cold, @function
split_by_table.cold:
	.cfi_startproc
	.cfi_def_cfa_offset 16
	lea 55(%rdi), %rax
	POP(%rbx)
	ret
END(split_by_table.cold)
	.data
	.balign 8
2:	.quad 1b, split_by_table.cold, split_by_table.cold
	.text

/* Its second way in is inside its first instruction. */
FUNCTION(overlaps)
	.byte 0xa9 /* test $..., %eax */
1:	add $5, %rdi
	lea 170(%rdi), %rax
	ret
END(overlaps)

FUNCTION(jumps_into_an_instruction)
	nopl 0(%rax, %rax)
	add $1, %rdi
	jmp 1b
END(jumps_into_an_instruction)

FUNCTION(lends_its_end)
	PUSH(%rbx)
	lea 60(%rdi), %rbx
.Lshared_end:
	mov %rbx, %rax
	POP(%rbx)
	ret
END(lends_its_end)

FUNCTION(borrows_an_end)
	PUSH(%rbx)
	lea 70(%rdi), %rbx
	jmp .Lshared_end
END(borrows_an_end)

FUNCTION(runs_on)
	add $1000, %rdi
END(runs_on)

FUNCTION(is_run_into)
	lea 1000(%rdi), %rax
	ret
END(is_run_into)

FUNCTION(prefixed_returns)
	lea 80(%rdi), %rax
	cmp $1, %edi
	je 1f
	ja 2f
	rep ret
1:	.byte 0xf2; ret /* bnd, which newer assemblers refuse */
2:	ret $0
END(prefixed_returns)

FUNCTION(pops_its_argument)
	mov 8(%rsp), %rax
	ret $8
END(pops_its_argument)

FUNCTION(pushes_an_argument)
	add $90, %rdi
	PUSH(%rdi)
	call pops_its_argument
	.cfi_adjust_cfa_offset -8
	add $1, %rax
	ret
END(pushes_an_argument)

FUNCTION(returns_by_a_jump)
	lea 110(%rdi), %rax
	POP(%rcx)
	.cfi_register %rip, %rcx
	jmp *%rcx
END(returns_by_a_jump)

FUNCTION(compare_with_one)
	mov $0, %eax
	cmp $1, %rdi
	ret
END(compare_with_one)

FUNCTION(reads_flags)
	call compare_with_one
	seta %al
	sbb $-120, %rax
	ret
END(reads_flags)

FUNCTION(reads_flags_after_a_jump)
	call compare_elsewhere
	jmp 1f
1:	seta %al
	sbb $-120, %rax
	ret
END(reads_flags_after_a_jump)

FUNCTION(compare_elsewhere)
	mov $0, %eax
	cmp $1, %rdi
	ret
END(compare_elsewhere)

FUNCTION(reads_flags_of_a_tail_call)
	call hands_on
	seta %al
	sbb $-120, %rax
	ret
END(reads_flags_of_a_tail_call)

FUNCTION(hands_on)
	mov $0, %eax
	jmp compare_at_last
END(hands_on)

FUNCTION(compare_at_last)
	cmp $1, %rdi
	nop
	ret
END(compare_at_last)

FUNCTION(reads_flags_from_deep_down)
	call passes_flags_up
	seta %al
	sbb $-120, %rax
	ret
END(reads_flags_from_deep_down)

FUNCTION(passes_flags_up)
	PUSH(%rbx)
	call compare_deep_down
	mov $0, %eax
	POP(%rbx)
	ret
END(passes_flags_up)

FUNCTION(compare_deep_down)
	cmp $1, %rdi
	nop
	ret
END(compare_deep_down)

FUNCTION(jumps_with_flags)
	mov $0, %eax
	cmp $1, %rdi
	jmp takes_flags
END(jumps_with_flags)

FUNCTION(takes_flags)
	seta %al
	sbb $-120, %rax
	ret
END(takes_flags)

#ifdef BY_POINTER /* which casts doubt on all that is not called directly */
FUNCTION(reads_flags_by_pointer)
	lea compare_unseen(%rip), %rax
	call *%rax
	seta %al
	sbb $-120, %rax
	ret
END(reads_flags_by_pointer)

FUNCTION(compare_unseen)
	mov $0, %eax
	cmp $1, %rdi
	ret
END(compare_unseen)
#endif

/* Its argument follows the call, and it returns past that. */
FUNCTION(takes_inline_data)
	POP(%rcx)
	.cfi_register %rip, %rcx
	movzbl (%rcx), %eax
	add 7(%rcx), %al
	add %rdi, %rax
	add $8, %rcx
	jmp *%rcx
END(takes_inline_data)

FUNCTION(gives_inline_data)
	mov %edi, %edi
	lea (%rdi), %rdi
	call takes_inline_data
	.ascii "PPPPPPP\303" /* as code, it would return */
	add $1000, %rax
	ret
END(gives_inline_data)

FUNCTION(calls_past_its_data)
	mov %edi, %edi
	lea (%rdi), %rdi
	call 1f
	.ascii "PPPPPPP\303"
1:	pop %rcx
	movzbl 5(%rcx, %rdi), %eax
	ret
END(calls_past_its_data)

/* The table after it looks like padding. */
FUNCTION(reads_its_neighbour)
	lea 2f(%rip), %rdx
	movzbl (%rdx, %rdi), %eax
	lea 1f(%rip), %rdx
	jmp *%rdx
1:	ret
END(reads_its_neighbour)
2:	.byte 0x90, 0x90, 0x90, 0x90, 0x90, 0x90, 0x90, 0x90

FUNCTION(loads_from_its_neighbour)
	movzbl 1f + 1(%rip), %eax
	add 1f + 4(%rip), %al
	call nothing
	ret
END(loads_from_its_neighbour)
1:	.byte 0xcc, 0xcc, 0xcc, 0xcc, 0xcc, 0xcc, 0xcc, 0xcc

FUNCTION(nothing)
	mov %rax, %rax
	mov %rax, %rax
	ret
END(nothing)

/* It keeps a value below the stack pointer while it jumps about. */
FUNCTION(uses_the_red_zone)
	lea 140(%rdi), %rax
	mov %rax, -8(%rsp)
	mov %rax, -128(%rsp)
	lea 1f(%rip), %rcx
	cmp $1, %edi
	jmp *%rcx
1:	mov -8(%rsp), %rax
	adc -128(%rsp), %rax
	ret
END(uses_the_red_zone)

	.globl without_rules
	.type without_rules, @function
without_rules:
	push %rbx
	lea 150(%rdi), %rdi
	call add_ten
	pop %rbx
	ret
	.size without_rules, . - without_rules

/* It is jumped to in mid-function, with a value on top of the stack. */
	.type continuation, @function
continuation:
	pop %rax
	add $160, %rax
	ret
	.size continuation, . - continuation

FUNCTION(continues_elsewhere)
	PUSH(%rdi)
	lea continuation(%rip), %rcx
	jmp *%rcx
END(continues_elsewhere)

	.section .note.GNU-stack, "", @progbits
