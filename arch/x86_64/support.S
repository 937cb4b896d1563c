/* The runtime's assembly that is no hook. */
#include "protocol/assembly.inc"

	.text
/* uint64_t read_vector_word(unsigned index): C code here never touches these registers. */
FUNCTION read_vector_word
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7
	movups %xmm\n, 16 * \n - 128(%rsp)
	.endr
	and $15, %edi
	mov -128(%rsp, %rdi, 8), %rax
	ret
END read_vector_word

/* Unwinders know a signal frame by these very bytes, where there is no unwind entry. */
	.globl return_from_signal
	.hidden return_from_signal
	nop
return_from_signal:
	movq $15, %rax
	syscall

/* The rest of a system call that the recorder has cut short. A struct transfer_frame is at %rsp. */
FUNCTION finish_transfer
	.cfi_escape 0x0f, 3, 0x77, 32, 0x06 /* the caller's %rsp is kept at 32(%rsp) */
	.cfi_escape 0x10, 16, 2, 0x77, 24   /* and its %rip at 24(%rsp) */
	syscall
	xor %ecx, %ecx
	test %rax, %rax
	cmovs %rcx, %rax
	add (%rsp), %rax
	mov 8(%rsp), %rsi
	mov 16(%rsp), %rdx
	mov 24(%rsp), %rcx
	mov 32(%rsp), %rsp
	.cfi_def_cfa %rsp, 0
	.cfi_register %rip, %rcx
	notrack jmp *%rcx
END finish_transfer

/* The recorder starts a static program here: %rbx has its stack, and %r12 its own entry point. */
FUNCTION static_entry
	.cfi_undefined %rip
	mov %rbx, %rdi
	call start_in_static_program
	mov %rbx, %rsp
	xor %edx, %edx /* no function to call at exit */
	jmp *%r12
END static_entry

	.section .note.GNU-stack, "", @progbits
