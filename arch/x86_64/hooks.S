/*
 * The hooks. Each preserves every register but the flags, since a compiler that knows the callee
 * keeps values even in scratch registers. The quick paths save what they use in the red zone, laid
 * out as the top of a struct registers, so that a slow path only has to add the rest.
 */
#include "protocol/capture.h"
#include "protocol/event.h"
#include "protocol/hook_state.h"

#define REGISTERS_SIZE 96
#define RSEQ_SIGNATURE 0x53053053

.macro FUNCTION name
	.globl \name
	.hidden \name
	.type \name, @function
	.p2align 6
\name:
	.cfi_startproc
	endbr64
.endm

.macro END name
	.cfi_endproc
	.size \name, . - \name
.endm

.macro SAVE_FOR_EVENT
	mov %rax, -8(%rsp)
	mov %rdx, -16(%rsp)
	mov %rcx, -24(%rsp)
	mov %rsi, -32(%rsp)
	mov %rdi, -40(%rsp)
.endm

.macro RESTORE_FOR_EVENT
	mov -8(%rsp), %rax
	mov -16(%rsp), %rdx
	mov -24(%rsp), %rcx
	mov -32(%rsp), %rsi
	mov -40(%rsp), %rdi
.endm

.macro SAVE_FOR_LOOKUP
	mov %r8, -48(%rsp)
	mov %r9, -56(%rsp)
	mov %r10, -64(%rsp)
	mov %r11, -72(%rsp)
.endm

.macro RESTORE_FOR_LOOKUP
	mov -48(%rsp), %r8
	mov -56(%rsp), %r9
	mov -64(%rsp), %r10
	mov -72(%rsp), %r11
.endm

/* Calls C with the saved registers as the first argument, then restores them from there. */
.macro CALL_C function
	mov %rbp, -80(%rsp)
	mov %rbx, -88(%rsp)
	.cfi_offset %rbx, -96
	lea -REGISTERS_SIZE(%rsp), %rbx
	.cfi_def_cfa %rbx, REGISTERS_SIZE + 8
	mov %rbx, %rsp
	and $-16, %rsp
	mov %rbx, %rdi
	call \function
	lea REGISTERS_SIZE(%rbx), %rsp
	.cfi_def_cfa %rsp, 8
	mov -88(%rsp), %rbx
	.cfi_restore %rbx
	RESTORE_FOR_LOOKUP
	RESTORE_FOR_EVENT
.endm

/*
 * Opens a restartable sequence. If a signal or the scheduler interrupts it before `commit`, the
 * kernel continues at `abort`. So a handler can write to the same ring, or never come back.
 * Leaves the thread's offset in %rdi, or goes to `refuse` if the thread may not write just now.
 */
.macro BEGIN_SEQUENCE commit, abort, refuse
	.pushsection .data.rel.ro, "aw"
	.p2align 5
.Ldescriptor\@:
	.long 0, 0
	.quad .Lstart\@, \commit - .Lstart\@, \abort
	.popsection
	mov thread_offset(%rip), %rdi
	mov rseq_pointer_offset(%rip), %rdx
	lea .Ldescriptor\@(%rip), %rax
	mov %rax, %fs:(%rdx)
.Lstart\@:
	/* The token is wiped in a forked child, whose copy of the key must not open this ring. */
	mov process_page(%rip), %eax
	xor %fs:PRODUCER_KEY(%rdi), %eax
	inc %eax
	jnz \refuse
.endm

.macro ABORT_HANDLER label
	.byte 0x0f, 0xb9, 0x3d /* ud1, with the signature that the kernel looks for as its operand */
	.long RSEQ_SIGNATURE
\label:
.endm

/* Appends one event. Clobbers %rax, %rcx, %rdx, %rsi and %rdi. */
.macro APPEND sp, tag, abort, slow
	BEGIN_SEQUENCE .Lcommit\@, \abort, \slow
	mov %fs:PRODUCER_RING(%rdi), %rsi
	mov (%rsi), %rcx
	cmp %fs:PRODUCER_LIMIT(%rdi), %rcx
	jae \slow
	mov %fs:PRODUCER_MASK(%rdi), %rdi
	and %rcx, %rdi
	add $RING_EVENT_SIZE, %rcx
	mov \sp, RING_EVENTS(%rsi, %rdi)
	movl \tag, RING_EVENTS + 12(%rsi, %rdi)
	rdtsc
	mov %eax, RING_EVENTS + 6(%rsi, %rdi)
	mov %dx, RING_EVENTS + 10(%rsi, %rdi)
	mov %rcx, (%rsi)
.Lcommit\@:
.endm

/* Finds the record whose first word is %rax: its offset in %rsi, its index entry in %edi. */
.macro FIND index, records, missing
	lea \index(%rip), %rdx
	lea \records(%rip), %r11
	mov %eax, %ecx
.Lprobe\@:
	and $INDEX_MASK, %ecx
	mov (%rdx, %rcx), %edi
	mov %edi, %esi
	and $~TAG_CALLER_MASK, %esi
	jz \missing
	add $4, %ecx
	cmp (%r11, %rsi), %rax
	jne .Lprobe\@
.endm

.macro ENTRY_HOOK name, kind, slot:vararg
FUNCTION \name
	SAVE_FOR_EVENT
	SAVE_FOR_LOOKUP
	mov (%rsp), %rax
	FIND site_index, sites, .Lslow\@
	cmpl $SITE_IGNORED, SITE_MODE(%r11, %rsi)
	ja .Lslow\@
.if \kind >= KIND_LIBRARY_JUMP
	mov SITE_TARGET(%r11, %rsi), %rax
	mov (%rax), %rax
	mov %rax, -REGISTERS_SIZE(%rsp)
.endif
	je .Ldone\@
	mov SITE_TAG(%r11, %rsi), %r8d
	lea \slot, %r9
	mov (%r9), %rax
	lea return_stubs(%rip), %r10
	mov %rax, %rcx
	sub %r10, %rcx
	cmp $MAX_STUBS * STUB_SIZE, %rcx
	jb .Ltail_call\@
	FIND stub_index, stubs, .Lslow\@
	add %rsi, %r10
	and $TAG_CALLER_MASK, %edi
	or %edi, %r8d
.Lappend\@:
	APPEND %r9, %r8d, .Labort\@, .Lslow\@
	mov %r10, (%r9)
.Ldone\@:
	RESTORE_FOR_LOOKUP
	RESTORE_FOR_EVENT
.if \kind >= KIND_LIBRARY_JUMP
	jmp .Ltarget\@
.else
	ret
.endif
.Ltail_call\@:
	mov %rax, %r10
	or $TAG_SHARES_FRAME, %r8d
	jmp .Lappend\@
	ABORT_HANDLER .Labort\@
	jmp .Lappend\@
.Lslow\@:
	mov $\kind, %esi
	CALL_C hook_enter
.if \kind < KIND_LIBRARY_JUMP
	cmpq $0, -REGISTERS_SIZE(%rsp)
	jne .Ltarget\@
	ret
.endif
.Ltarget\@:
.if \kind != KIND_LIBRARY_CALL
	lea 8(%rsp), %rsp
	/* This frame has taken the place of the one that called it. */
	jmp *-REGISTERS_SIZE - 8(%rsp)
.else
	jmp *-REGISTERS_SIZE(%rsp)
.endif
END \name
.endm

	.text
ENTRY_HOOK mcount_hook, KIND_MCOUNT, 8(%rbp)
ENTRY_HOOK entry_hook, KIND_ENTRY, 8(%rsp)
ENTRY_HOOK library_jump_hook, KIND_LIBRARY_JUMP, 8(%rsp)
ENTRY_HOOK library_call_hook, KIND_LIBRARY_CALL, (%rsp)

.macro EXPORT name, hook
	.globl \name
	.type \name, @function
	.set \name, \hook
.endm
EXPORT mcount, mcount_hook
EXPORT _mcount, mcount_hook
EXPORT __fentry__, entry_hook

/* The return predictor has already used up this call, so a `ret` here would always miss. */
.macro RETURN_BY_JUMP
	.cfi_remember_state
	lea 8(%rsp), %rsp
	.cfi_def_cfa_offset 0
	jmp *-8(%rsp)
	.cfi_restore_state
.endm

/* A stub has pushed the real return address, so this looks like a call from the real site. */
FUNCTION exit_hook
	SAVE_FOR_EVENT
.Lappend_exit:
	APPEND %rsp, $TAG_EXIT, .Labort_exit, .Lslow_exit
	RESTORE_FOR_EVENT
	RETURN_BY_JUMP
	ABORT_HANDLER .Labort_exit
	jmp .Lappend_exit
.Lslow_exit:
	xor %esi, %esi
.Lexit_in_c:
	SAVE_FOR_LOOKUP
	CALL_C hook_exit
	RETURN_BY_JUMP
END exit_hook

FUNCTION silent_exit_hook
	RETURN_BY_JUMP
END silent_exit_hook

/* One exit hook for each combination of enum result_part. */
FUNCTION result_hooks
	.set parts, 0
	.rept RESULT_PART_COMBINATIONS
	.if parts > 0
	endbr64
	.endif
	movb $parts, -REGISTERS_SIZE(%rsp)
	jmp .Lexit_with_result
	.p2align 4
	.set parts, parts + 1
	.endr
.Lexit_with_result:
	SAVE_FOR_EVENT
	movzbl -REGISTERS_SIZE(%rsp), %esi
	jmp .Lexit_in_c
END result_hooks

.macro PLAIN_HOOK name, function
FUNCTION \name
	SAVE_FOR_EVENT
	SAVE_FOR_LOOKUP
	CALL_C \function
	ret
END \name
.endm
PLAIN_HOOK before_syscall_hook, hook_before_syscall
PLAIN_HOOK after_syscall_hook, hook_after_syscall

/* bool ring_try_append(const struct ring_event *events, size_t bytes, uint64_t expected_head) */
FUNCTION ring_try_append
	mov %rdi, %r8
	mov %rdx, %rcx
	lea (%rdx, %rsi), %r9
	BEGIN_SEQUENCE .Lappended, .Linterrupted, .Lrefused
	mov %fs:PRODUCER_RING(%rdi), %rsi
	cmp (%rsi), %rcx
	jne .Lrefused
	cmp %fs:PRODUCER_LIMIT(%rdi), %r9
	ja .Lrefused
1:	mov %fs:PRODUCER_MASK(%rdi), %r10
	and %rcx, %r10
	mov (%r8), %rax
	mov %rax, RING_EVENTS(%rsi, %r10)
	mov 8(%r8), %eax
	mov %eax, RING_EVENTS + 8(%rsi, %r10)
	mov 12(%r8), %eax
	mov %eax, RING_EVENTS + 12(%rsi, %r10)
	add $RING_EVENT_SIZE, %r8
	add $RING_EVENT_SIZE, %rcx
	cmp %r9, %rcx
	jne 1b
	mov %rcx, (%rsi)
.Lappended:
	mov $1, %eax
	ret
	ABORT_HANDLER .Linterrupted
.Lrefused:
	xor %eax, %eax
	ret
END ring_try_append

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
