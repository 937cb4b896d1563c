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

/*
 * Leaves the ring in %rsi, the head in %rcx and its offset in %rdi, or goes to `slow` unless there is
 * room for so many bytes in one piece.
 */
.macro FIND_ROOM bytes, slow
	mov %fs:PRODUCER_RING(%rdi), %rsi
	mov (%rsi), %rcx
	lea \bytes(%rcx), %rax
	cmp %fs:PRODUCER_LIMIT(%rdi), %rax
	ja \slow
	mov %fs:PRODUCER_MASK(%rdi), %rdi
.if \bytes > RING_EVENT_SIZE
	xor %rcx, %rax
	cmp %rdi, %rax
	ja \slow
.endif
	and %rcx, %rdi
.endm

/* %rcx is the new head. */
.macro STAMP_AND_PUBLISH sp, tag
	mov \sp, RING_EVENTS(%rsi, %rdi)
	movl \tag, RING_EVENTS + 12(%rsi, %rdi)
	rdtsc
	mov %eax, RING_EVENTS + 6(%rsi, %rdi)
	mov %dx, RING_EVENTS + 10(%rsi, %rdi)
	mov %rcx, (%rsi)
.endm

/* Appends one event. Clobbers %rax, %rcx, %rdx, %rsi and %rdi. */
.macro APPEND sp, tag, abort, slow
	BEGIN_SEQUENCE .Lcommit\@, \abort, \slow
	FIND_ROOM RING_EVENT_SIZE, \slow
	mov %rax, %rcx
	STAMP_AND_PUBLISH \sp, \tag
.Lcommit\@:
.endm

/* Word `number` of a struct ring_values, from the saved register at `saved`. */
.macro PUT_WORD number, saved
	mov \saved(%rsp), %rax
	mov %rax, RING_EVENTS + RING_EVENT_SIZE + 8 + 8 * \number(%rsi, %rdi)
.endm

/* The same as APPEND, followed by the first %r11 argument registers. */
.macro APPEND_WITH_ARGUMENTS sp, tag, abort, slow
	BEGIN_SEQUENCE .Lcommit\@, \abort, \slow
	FIND_ROOM (5 * RING_EVENT_SIZE), \slow
	mov %r11, RING_EVENTS + RING_EVENT_SIZE(%rsi, %rdi)
	PUT_WORD 0, -40
	cmp $1, %r11d
	je .Lcaptured\@
	PUT_WORD 1, -32
	PUT_WORD 2, -16
	PUT_WORD 3, -24
	PUT_WORD 4, -48
	PUT_WORD 5, -56
.Lcaptured\@:
	mov %r11d, %eax
	and $~1, %eax
	lea 2 * RING_EVENT_SIZE(%rcx, %rax, 8), %rcx
	STAMP_AND_PUBLISH \sp, \tag
.Lcommit\@:
.endm

/* Finds the record whose first word is %rax by the index in %rdx: its offset in %rsi, its entry in %edi. */
.macro FIND records, missing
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

/* A library call goes on to the address that lies at the bottom of the saved registers. */
.macro LEAVE_FOR_TARGET kind
.if \kind == KIND_LIBRARY_CALL
	jmp *-REGISTERS_SIZE(%rsp)
.else
	/* This frame takes the place of the one that called it. */
	lea 8(%rsp), %rsp
	jmp *-REGISTERS_SIZE - 8(%rsp)
.endif
.endm

.macro LEAVE kind
.if \kind >= KIND_LIBRARY_JUMP
	LEAVE_FOR_TARGET \kind
.else
	ret
.endif
.endm

.macro ENTRY_HOOK name, kind, slot:vararg
FUNCTION \name
	SAVE_FOR_EVENT
	SAVE_FOR_LOOKUP
	mov (%rsp), %rax
	lea site_index(%rip), %rdx
	FIND sites, .Lslow\@
	lea \slot, %r9
	mov SITE_MODE(%r11, %rsi), %ecx
	cmp $SITE_SCOPED, %ecx
	ja .Lslow\@
.if \kind >= KIND_LIBRARY_JUMP
	mov SITE_TARGET(%r11, %rsi), %rax
	mov (%rax), %rax
	mov %rax, -REGISTERS_SIZE(%rsp)
.endif
	je .Lscoped\@
	test %ecx, %ecx
	jnz .Ldone\@
	mov SITE_TAG(%r11, %rsi), %r8d
	mov SITE_STUB_INDEX(%r11, %rsi), %rdx
	mov (%r9), %rax
	lea return_stubs(%rip), %r10
	mov %rax, %rcx
	sub %r10, %rcx
	cmp $MAX_STUBS * STUB_SIZE, %rcx
	jb .Ltail_call\@
	FIND stubs, .Lslow\@
	add %rsi, %r10
	and $TAG_CALLER_MASK, %edi
	or %edi, %r8d
.Ltagged\@:
	cmp $1 << SITE_REGISTERS_SHIFT, %r8d
	jae .Lwith_arguments\@
.Lappend\@:
	APPEND %r9, %r8d, .Labort\@, .Lslow\@
.Lappended\@:
	mov %r10, (%r9)
.Ldone\@:
	RESTORE_FOR_LOOKUP
	RESTORE_FOR_EVENT
	LEAVE \kind
	ABORT_HANDLER .Labort\@
	jmp .Lappend\@

	/* The stub that is in place will do, unless a result is wanted. */
.Ltail_call\@:
	lea stub_index(%rip), %rcx
	cmp %rcx, %rdx
	jne .Lslow\@
	mov %rax, %r10
	or $TAG_SHARES_FRAME, %r8d
	jmp .Ltagged\@

.Lwith_arguments\@:
	mov %r8d, %r11d
	shr $SITE_REGISTERS_SHIFT, %r11d
	and $(1 << SITE_REGISTERS_SHIFT) - 1, %r8d
	or $TAG_VALUES, %r8d
.Lappend_arguments\@:
	APPEND_WITH_ARGUMENTS %r9, %r8d, .Labort_arguments\@, .Lslow\@
	jmp .Lappended\@
	ABORT_HANDLER .Labort_arguments\@
	jmp .Lappend_arguments\@

.Lscoped\@:
	mov thread_offset(%rip), %rdi
	cmp %fs:MUTE_HIGH(%rdi), %r9
	jae .Lslow\@
	cmp %fs:MUTE_LOW(%rdi), %r9
	jb .Lslow\@
	mov %fs:MUTE_WITNESS(%rdi), %rax
	mov (%rax), %rax
	cmp %fs:MUTE_VALUE(%rdi), %rax
	je .Ldone\@

.Lslow\@:
	mov $\kind, %esi
	CALL_C hook_enter
.if \kind < KIND_LIBRARY_JUMP
	cmpq $0, -REGISTERS_SIZE(%rsp)
	jne .Ldiverted\@
	ret
.Ldiverted\@:
.endif
	LEAVE_FOR_TARGET \kind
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

FUNCTION integer_exit_hook
	SAVE_FOR_EVENT
.Lappend_integer:
	BEGIN_SEQUENCE .Linteger_appended, .Labort_integer, .Lslow_integer
	FIND_ROOM (2 * RING_EVENT_SIZE), .Lslow_integer
	mov $RESULT_INTEGER_ONLY << 32 | 1, %rax
	mov %rax, RING_EVENTS + RING_EVENT_SIZE(%rsi, %rdi)
	PUT_WORD 0, -8
	add $2 * RING_EVENT_SIZE, %rcx
	STAMP_AND_PUBLISH %rsp, $(TAG_EXIT | TAG_VALUES)
.Linteger_appended:
	RESTORE_FOR_EVENT
	RETURN_BY_JUMP
	ABORT_HANDLER .Labort_integer
	jmp .Lappend_integer
.Lslow_integer:
	mov $RESULT_INTEGER_ONLY, %esi
	jmp .Lexit_in_c
END integer_exit_hook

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
