/*
 * The hooks. Each preserves every register but the flags, since a compiler that knows the callee
 * keeps values even in scratch registers. The quick paths save what they use in the red zone, laid
 * out as the top of a struct registers, so that a slow path only has to add the rest.
 */
#include "protocol/capture.h"
#include "protocol/event.h"
#include "protocol/hook_state.h"

#define REGISTERS_SIZE 96
#define TRAMPOLINE_JUMP_SIZE 6
#define RSEQ_SIGNATURE 0x53053053

.macro FUNCTION name
	.globl \name
	.hidden \name
	.type \name, @function
	.p2align 6
\name:
	.cfi_startproc
.endm

.macro END name
	.cfi_endproc
	.size \name, . - \name
.endm

.macro SAVE_FOR_EVENT
	mov %rax, -8(%rsp)
	mov %rdx, -16(%rsp)
	mov %rsi, -32(%rsp)
	mov %rdi, -40(%rsp)
.endm

.macro RESTORE_FOR_EVENT
	mov -8(%rsp), %rax
	mov -16(%rsp), %rdx
	mov -32(%rsp), %rsi
	mov -40(%rsp), %rdi
.endm

/* After SAVE_FOR_EVENT: calls C with all registers as the first argument, then loads them from there. */
.macro CALL_C function
	mov %rcx, -24(%rsp)
	mov %r8, -48(%rsp)
	mov %r9, -56(%rsp)
	mov %r10, -64(%rsp)
	mov %r11, -72(%rsp)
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
	mov -24(%rsp), %rcx
	mov -48(%rsp), %r8
	mov -56(%rsp), %r9
	mov -64(%rsp), %r10
	mov -72(%rsp), %r11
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
 * Leaves the ring in %rsi and the head's offset in %rdi, or goes to `slow` unless there is room for so
 * many bytes in one piece.
 */
.macro FIND_ROOM bytes, slow
	mov %fs:PRODUCER_RING(%rdi), %rsi
	mov (%rsi), %rax
.if \bytes == RING_EVENT_SIZE
	cmp %fs:PRODUCER_LIMIT(%rdi), %rax
	jae \slow
	mov %fs:PRODUCER_MASK(%rdi), %rdi
.else
	lea \bytes(%rax), %rdx
	cmp %fs:PRODUCER_LIMIT(%rdi), %rdx
	ja \slow
	mov %fs:PRODUCER_MASK(%rdi), %rdi
	xor %rax, %rdx
	cmp %rdi, %rdx
	ja \slow
.endif
	and %rax, %rdi
.endm

#define EVENT_SP RING_EVENTS(%rsi, %rdi)
#define EVENT_TAG RING_EVENTS + 12(%rsi, %rdi)
#define VALUES_HEADER RING_EVENTS + RING_EVENT_SIZE(%rsi, %rdi)
#define VALUES_WORD(number) RING_EVENTS + RING_EVENT_SIZE + 8 + 8 * number(%rsi, %rdi)

/* The ticks overwrite the top of the stack pointer, so they come after it. */
.macro STAMP
	rdtsc
	mov %eax, RING_EVENTS + 6(%rsi, %rdi)
	mov %dx, RING_EVENTS + 10(%rsi, %rdi)
.endm

.macro STAMP_AND_PUBLISH bytes
	STAMP
	addq $\bytes, (%rsi)
.endm

/* The recorder's core still holds the lines ahead, and a store would stall while they are fetched. */
.macro FETCH_AHEAD
	prefetchw RING_EVENTS + 1024(%rsi, %rdi)
.endm

/* The event for the shortcut in %r8, whose stack pointer is `slot`. */
.macro DESCRIBE_CALL slot:vararg
	lea \slot, %rax
	mov %rax, EVENT_SP
	mov SHORTCUT_TAG(%r8), %eax
	mov %eax, EVENT_TAG
.endm

.macro PUT_WORD number, saved
	mov \saved(%rsp), %rax
	mov %rax, VALUES_WORD(\number)
.endm

/* Leaves in %r8 the shortcut for the site in %rax and the caller in %rdx. Shortcut 0 matches nothing. */
.macro FIND_SHORTCUT probe, elsewhere
	lea (%rax, %rdx), %edi
\probe:
	and $INDEX_MASK, %edi
	lea shortcut_table + INDEX_SLOTS * 4(%rip), %r8
	mov -INDEX_SLOTS * 4(%r8, %rdi), %esi
	add %rsi, %r8
	cmp SHORTCUT_SITE(%r8), %rax
	jne \elsewhere
	cmp SHORTCUT_CALLER(%r8), %rdx
	jne \elsewhere
.endm

/* The rest of that loop, out of the way of the usual case. */
.macro KEEP_LOOKING probe, elsewhere, missing
\elsewhere:
	add $4, %edi
	test %esi, %esi
	jnz \probe
	jmp \missing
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

/*
 * A trampoline jumps here, so that the CPU expects no return. The hook goes back by way of the call
 * just before the stub: the function's own return is then predicted, and so is the exit hook's.
 */
.macro LEAVE_FOR_TRAMPOLINE way:vararg
	addq $TRAMPOLINE_JUMP_SIZE, (%rsp)
	jmp \way
.endm

.macro ENTRY_HOOK name, kind, is_jumped_to, slot:vararg
FUNCTION \name
	SAVE_FOR_EVENT
	mov %r8, -48(%rsp)
	mov (%rsp), %rax
	mov \slot, %rdx
	FIND_SHORTCUT .Lprobe\@, .Lelsewhere\@
	cmpl $MODE_PLAIN, SHORTCUT_MODE(%r8)
	jne .Lnot_plain\@
.Lappend\@:
	BEGIN_SEQUENCE .Lappended\@, .Labort\@, .Lslow\@
	FIND_ROOM RING_EVENT_SIZE, .Lslow\@
	DESCRIBE_CALL \slot
	STAMP_AND_PUBLISH RING_EVENT_SIZE
.Lappended\@:
	mov SHORTCUT_STUB(%r8), %rax
	mov %rax, \slot
.if \is_jumped_to
	mov SHORTCUT_TARGET(%r8), %rax
	mov %rax, -REGISTERS_SIZE(%rsp)
	mov -48(%rsp), %r8
	RESTORE_FOR_EVENT
	LEAVE_FOR_TRAMPOLINE *-REGISTERS_SIZE(%rsp)
.endif
.Ldone\@:
.if \kind >= KIND_LIBRARY_JUMP
	mov SHORTCUT_TARGET(%r8), %rax
	mov (%rax), %rax
	mov %rax, -REGISTERS_SIZE(%rsp)
.endif
	mov -48(%rsp), %r8
	RESTORE_FOR_EVENT
.if \kind >= KIND_LIBRARY_JUMP
	LEAVE_FOR_TARGET \kind
.elseif \is_jumped_to
	LEAVE_FOR_TRAMPOLINE skip_stub_call
.else
	ret
.endif
	ABORT_HANDLER .Labort\@
	jmp .Lappend\@
	KEEP_LOOKING .Lprobe\@, .Lelsewhere\@, .Lslow\@

.Lnot_plain\@:
	cmpl $MODE_IGNORED, SHORTCUT_MODE(%r8)
	je .Ldone\@
	ja .Lscoped\@
.Lappend_arguments\@:
	BEGIN_SEQUENCE .Larguments_appended\@, .Labort_arguments\@, .Lslow\@
	FIND_ROOM (5 * RING_EVENT_SIZE), .Lslow\@
	DESCRIBE_CALL \slot
	mov SHORTCUT_MODE(%r8), %edx
	cmp $MODE_MOST_REGISTERS, %edx /* it may have gone stale while the thread was stopped */
	ja .Lslow\@
	mov %rdx, VALUES_HEADER
	PUT_WORD 0, -40
	cmp $1, %edx
	je .Lcaptured\@
	PUT_WORD 1, -32
	PUT_WORD 2, -16
	mov %rcx, VALUES_WORD(3)
	PUT_WORD 4, -48
	mov %r9, VALUES_WORD(5)
.Lcaptured\@:
	STAMP
	mov VALUES_HEADER, %eax
	and $~1, %eax
	lea 2 * RING_EVENT_SIZE(, %rax, 8), %eax
	add %rax, (%rsi)
.Larguments_appended\@:
	jmp .Lappended\@
	ABORT_HANDLER .Labort_arguments\@
	jmp .Lappend_arguments\@

.Lscoped\@:
	cmpl $MODE_SCOPED, SHORTCUT_MODE(%r8)
	jne .Lslow\@
	mov thread_offset(%rip), %rdi
	lea \slot, %rax
	cmp %fs:MUTE_HIGH(%rdi), %rax
	jae .Lslow\@
	cmp %fs:MUTE_LOW(%rdi), %rax
	jb .Lslow\@
	mov %fs:MUTE_WITNESS(%rdi), %rax
	mov (%rax), %rax
	cmp %fs:MUTE_VALUE(%rdi), %rax
	je .Ldone\@

.Lslow\@:
	mov -48(%rsp), %r8
	mov $\kind, %esi
	CALL_C hook_enter
.if \kind < KIND_LIBRARY_JUMP
	cmpq $0, -REGISTERS_SIZE(%rsp)
	jne .Ldiverted\@
.if \is_jumped_to
	LEAVE_FOR_TRAMPOLINE skip_stub_call
.else
	ret
.endif
.Ldiverted\@:
.endif
	LEAVE_FOR_TARGET \kind
END \name
.endm

/* The compiler calls these as ordinary functions, so they need save nothing. %r9 has the stack pointer. */
.macro FINISH_CYG_HOOK name, function, probe, elsewhere, slow
.Lappend\@:
	BEGIN_SEQUENCE .Lappended\@, .Labort\@, \slow
	FIND_ROOM RING_EVENT_SIZE, \slow
	DESCRIBE_CALL (%r9)
	FETCH_AHEAD
	STAMP_AND_PUBLISH RING_EVENT_SIZE
.Lappended\@:
	ret
	ABORT_HANDLER .Labort\@
	jmp .Lappend\@
	KEEP_LOOKING \probe, \elsewhere, \slow
\slow:
	mov %r10, %rdi
	mov %r11, %rsi
	mov %rsp, %rdx
	mov %rbp, %rcx
	jmp \function
END \name
.endm

	.text
ENTRY_HOOK mcount_hook, KIND_MCOUNT, 0, 8(%rbp)
ENTRY_HOOK entry_hook, KIND_ENTRY, 0, 8(%rsp)
ENTRY_HOOK trampoline_hook, KIND_ENTRY, 1, 8(%rsp)
ENTRY_HOOK library_jump_hook, KIND_LIBRARY_JUMP, 0, 8(%rsp)
ENTRY_HOOK library_call_hook, KIND_LIBRARY_CALL, 0, (%rsp)

/* Leaves the stack as the call before a stub does. */
FUNCTION skip_stub_call
	lea -8(%rsp), %rsp
	.cfi_def_cfa_offset 16
	jmp *8(%rsp)
END skip_stub_call

FUNCTION cyg_enter_hook
	mov %rdi, %r10
	mov %rsi, %r11
	mov (%rsp), %rax
	mov %rsi, %rdx
	FIND_SHORTCUT .Lprobe_enter, .Lenter_elsewhere
	cmp SHORTCUT_FUNCTION(%r8), %r10
	jne .Lslow_cyg_enter
	mov SHORTCUT_DISTANCE(%r8), %r9
	lea 8(%rsp, %r9, 8), %r9
	cmpl $MODE_INLINED, SHORTCUT_MODE(%r8)
	ja .Lslow_cyg_enter
	je 1f
	cmp (%r9), %r11
	jne .Lslow_cyg_enter
1:
FINISH_CYG_HOOK cyg_enter_hook, hook_cyg_enter, .Lprobe_enter, .Lenter_elsewhere, .Lslow_cyg_enter

FUNCTION cyg_exit_hook
	mov %rdi, %r10
	mov %rsi, %r11
	lea 1(%rdi), %rax
	xor %edx, %edx
	FIND_SHORTCUT .Lprobe_exit, .Lexit_elsewhere
	cmpl $MODE_PLAIN, SHORTCUT_MODE(%r8)
	jne .Lslow_cyg_exit
	lea 8(%rsp), %r9
	cmp (%rsp), %r11
	cmove %rsp, %r9
FINISH_CYG_HOOK cyg_exit_hook, hook_cyg_exit, .Lprobe_exit, .Lexit_elsewhere, .Lslow_cyg_exit

.macro EXPORT name, hook
	.globl \name
	.type \name, @function
	.set \name, \hook
.endm
EXPORT mcount, mcount_hook
EXPORT _mcount, mcount_hook
EXPORT __fentry__, entry_hook
EXPORT __cyg_profile_func_enter, cyg_enter_hook
EXPORT __cyg_profile_func_exit, cyg_exit_hook

/* The return predictor has used up this call, unless trampoline_hook has given it another. */
.macro RETURN_BY_JUMP
	.cfi_remember_state
	lea 8(%rsp), %rsp
	.cfi_def_cfa_offset 0
	jmp *-8(%rsp)
	.cfi_restore_state
.endm

/* A stub has pushed the real return address, so this looks like a call from the real site. */
.macro EXIT_HOOK name, parts, return
FUNCTION \name
	SAVE_FOR_EVENT
.Lappend\@:
	BEGIN_SEQUENCE .Lappended\@, .Labort\@, .Lslow\@
.if \parts
	FIND_ROOM (2 * RING_EVENT_SIZE), .Lslow\@
	mov $RESULT_INTEGER_ONLY << 32 | 1, %rax
	mov %rax, VALUES_HEADER
	PUT_WORD 0, -8
	movl $TAG_EXIT | TAG_VALUES, EVENT_TAG
.else
	FIND_ROOM RING_EVENT_SIZE, .Lslow\@
	movl $TAG_EXIT, EVENT_TAG
.endif
	mov %rsp, EVENT_SP
	FETCH_AHEAD
	STAMP_AND_PUBLISH (RING_EVENT_SIZE << \parts)
.Lappended\@:
	RESTORE_FOR_EVENT
	\return
	ABORT_HANDLER .Labort\@
	jmp .Lappend\@
.Lslow\@:
	mov $\parts, %esi
	CALL_C hook_exit
	\return
END \name
.endm
EXIT_HOOK exit_hook, 0, RETURN_BY_JUMP
EXIT_HOOK integer_exit_hook, RESULT_INTEGER_ONLY, RETURN_BY_JUMP
EXIT_HOOK predicted_exit_hook, 0, ret
EXIT_HOOK predicted_integer_exit_hook, RESULT_INTEGER_ONLY, ret

FUNCTION silent_exit_hook
	RETURN_BY_JUMP
END silent_exit_hook

/* One exit hook for each combination of enum result_part. */
FUNCTION result_hooks
	.set parts, 0
	.rept RESULT_PART_COMBINATIONS
	movw $parts, -REGISTERS_SIZE(%rsp)
	jmp .Lexit_with_result
	.p2align 4
	.set parts, parts + 1
	.endr
.Lexit_with_result:
	SAVE_FOR_EVENT
	movzwl -REGISTERS_SIZE(%rsp), %esi
	CALL_C hook_exit
	RETURN_BY_JUMP
END result_hooks

.macro PLAIN_HOOK name, function
FUNCTION \name
	SAVE_FOR_EVENT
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

FUNCTION hooked_nothing
	call entry_hook
	.globl hooked_nothing_site
	.hidden hooked_nothing_site
hooked_nothing_site:
	ret
END hooked_nothing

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
