/*
 * The hooks. Each preserves every register but the flags, since a compiler that knows the callee
 * keeps values even in scratch registers. The quick paths save what they use in the red zone, laid
 * out as the top of a struct registers, so that a slow path only has to add the rest.
 */
#include "protocol/capture.h"
#include "protocol/event.h"
#include "protocol/hook_state.h"
#include "protocol/assembly.inc"

#define REGISTERS_SIZE 96
#define RSEQ_SIGNATURE 0x53053053

/* Enough to drop a call. */
.macro SAVE_FEW
	mov %rax, -8(%rsp)
	mov %rdx, -16(%rsp)
	mov %rdi, -40(%rsp)
.endm

.macro RESTORE_FEW
	mov -8(%rsp), %rax
	mov -16(%rsp), %rdx
	mov -40(%rsp), %rdi
.endm

.macro SAVE_FOR_EVENT
	SAVE_FEW
	mov %rsi, -32(%rsp)
.endm

.macro RESTORE_FOR_EVENT
	RESTORE_FEW
	mov -32(%rsp), %rsi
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
 * Leaves the thread's offset in %rsi, or goes to `refuse` if the thread may not write just now.
 */
.macro BEGIN_SEQUENCE commit, abort, refuse
	DESCRIBE_SEQUENCE .Ldescriptor\@, .Lstart\@, \commit, \abort
	mov thread_offset(%rip), %rsi
	mov rseq_pointer_offset(%rip), %rdx
	lea .Ldescriptor\@(%rip), %rax
	mov %rax, %fs:(%rdx)
.Lstart\@:
	/* The token is wiped in a forked child, whose copy of the key must not open this ring. */
	mov process_page(%rip), %eax
	xor %fs:PRODUCER_KEY(%rsi), %eax
	inc %eax
	jnz \refuse
.endm

.macro ABORT_HANDLER label
	.byte 0x0f, 0xb9, 0x3d /* ud1, with the signature that the kernel looks for as its operand */
	.long RSEQ_SIGNATURE
\label:
.endm

#define IN_EVENT(offset) RING_EVENTS + offset(%rdx, %rdi)
#define EVENT_TAG IN_EVENT(12)
#define VALUES_HEADER IN_EVENT(RING_EVENT_SIZE)
#define VALUES_WORD(number) IN_EVENT(RING_EVENT_SIZE + 8 + 8 * number)

/*
 * Writes an event but for its tag, and leaves the ring in %rdx and the event's offset in %rdi. Goes
 * to `slow` unless there is room for so many bytes. The clock is read first, so that the rest runs
 * in its shadow. Each store overwrites the top of the one before.
 */
.macro BEGIN_EVENT bytes, slow, slot:vararg
	rdtsc
	shl $32, %rdx
	or %rdx, %rax
	mov %fs:PRODUCER_RING(%rsi), %rdx
	mov (%rdx), %rdi
.if \bytes == RING_EVENT_SIZE
	cmp %fs:PRODUCER_LIMIT(%rsi), %rdi
	jae \slow
.else
	add $\bytes, %rdi
	cmp %fs:PRODUCER_LIMIT(%rsi), %rdi
	ja \slow
	sub $\bytes, %rdi
.endif
	and %fs:PRODUCER_MASK(%rsi), %rdi
	lea \slot, %rsi
	mov %rsi, IN_EVENT(0)
	mov %rax, IN_EVENT(6)
.endm

/* The recorder's core still holds the lines ahead, and a store would stall while they are fetched. */
.macro FETCH_AHEAD
	prefetchw IN_EVENT(1024)
.endm

.macro PUT_WORD number, saved
	mov \saved(%rsp), %rax
	mov %rax, VALUES_WORD(\number)
.endm

/* Appends the event for the shortcut in %r8, with up to so many argument registers. */
.macro APPEND_CALL registers, fetches, abort, slow, slot:vararg
	BEGIN_SEQUENCE .Lappended\@, \abort, \slow
.if \registers
	BEGIN_EVENT (RING_EVENT_SIZE * (2 + \registers / 2)), \slow, \slot
.else
	BEGIN_EVENT RING_EVENT_SIZE, \slow, \slot
.endif
	mov SHORTCUT_TAG(%r8), %eax
	mov %eax, EVENT_TAG
.if \registers == 0
.if \fetches
	FETCH_AHEAD
.endif
	addq $RING_EVENT_SIZE, (%rdx)
.elseif \registers == 1
	movq $1, VALUES_HEADER
	PUT_WORD 0, -40
	addq $2 * RING_EVENT_SIZE, (%rdx)
.else
	mov SHORTCUT_MODE(%r8), %esi
	and $~MODE_IF_OPEN, %esi
	cmp $MODE_MOST_REGISTERS, %esi /* it may have gone stale while the thread was stopped */
	ja \slow
	mov %rsi, VALUES_HEADER
	PUT_WORD 0, -40
	PUT_WORD 1, -32
	PUT_WORD 2, -16
	mov %rcx, VALUES_WORD(3)
	PUT_WORD 4, -48
	mov %r9, VALUES_WORD(5)
	and $~1, %esi
	lea 2 * RING_EVENT_SIZE(, %rsi, 8), %esi
	add %rsi, (%rdx)
.endif
.Lappended\@:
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

/* With the thread's offset in %rdi: goes `outside` unless the call lies in this struct span. */
.macro CHECK_SPAN span, outside, slot:vararg
	lea \slot, %rax
	cmp %fs:\span + SPAN_HIGH(%rdi), %rax
	jae \outside
	cmp %fs:\span + SPAN_LOW(%rdi), %rax
	jb \outside
	mov %fs:\span + SPAN_WITNESS(%rdi), %rax
	mov (%rax), %rax
	cmp %fs:\span + SPAN_VALUE(%rdi), %rax
	jne \outside
.endm

/* A hook may leave by way of the address that lies at the bottom of the saved registers. */
#define TARGET -REGISTERS_SIZE(%rsp)

.macro FIND_LIBRARY_TARGET kind, shortcut
.if \kind >= KIND_LIBRARY_JUMP
	mov SHORTCUT_TARGET(\shortcut), %rax
	mov (%rax), %rax
	mov %rax, TARGET
.endif
.endm

.macro LEAVE_FOR_TARGET kind
.if \kind == KIND_LIBRARY_CALL
	jmp *TARGET
.else
	/* This frame takes the place of the one that called it. */
	lea 8(%rsp), %rsp
	jmp *-REGISTERS_SIZE - 8(%rsp)
.endif
.endm

.macro LEAVE kind, is_jumped_to
.if \kind >= KIND_LIBRARY_JUMP
	LEAVE_FOR_TARGET \kind
.elseif \is_jumped_to
	jmp skip_stub_call
.else
	ret
.endif
.endm

/*
 * A trampoline jumps to its hook, so that the CPU expects no return. The hook goes back by way of the
 * call just before the stub: the function's own return is then predicted, and so is the exit hook's.
 * The trampoline saves %rax and restores %r8.
 */
.macro RECORD_AND_LEAVE registers, kind, is_jumped_to, slow, slot:vararg
.Lappend\@:
	APPEND_CALL \registers, 0, .Labort\@, \slow, \slot
	mov SHORTCUT_STUB(%r8), %rax
	mov %rax, \slot
	FIND_LIBRARY_TARGET \kind, %r8
	RESTORE_FOR_EVENT
.if \is_jumped_to
	jmp *SHORTCUT_TARGET(%r8)
.else
	mov -48(%rsp), %r8
	LEAVE \kind, 0
.endif
	ABORT_HANDLER .Labort\@
	jmp .Lappend\@
.endm

/* In a muted thread, the site alone says whether a call is dropped. */
.macro LEAVE_IF_MUTED kind, is_jumped_to, heard, slot:vararg
	CHECK_SPAN THREAD_MUTED, \heard, \slot
	mov (%rsp), %edx
.Lprobe\@:
	and $INDEX_MASK, %edx
	lea shortcut_table + INDEX_SLOTS * 4(%rip), %rdi
	mov -INDEX_SLOTS * 4(%rdi, %rdx), %eax
	add %rax, %rdi
	mov (%rsp), %rax
	cmp SHORTCUT_SITE(%rdi), %rax
	jne .Lelsewhere\@
	cmpl $MODE_IF_MUTED, SHORTCUT_MODE(%rdi)
	jne .Lelsewhere\@
	FIND_LIBRARY_TARGET \kind, %rdi
	RESTORE_FEW
	LEAVE \kind, \is_jumped_to
.Lelsewhere\@:
	add $4, %edx
	cmpq $0, SHORTCUT_SITE(%rdi)
	jne .Lprobe\@
	jmp \heard
.endm

/* Each branch costs time: so a hook that filters seldom use asks last whether the thread is muted. */
.macro ENTRY_HOOK name, kind, is_jumped_to, slot:vararg
FUNCTION \name
.if \is_jumped_to
	.cfi_def_cfa_offset 0
	.cfi_register %rip, %rax
	push %rax
	.cfi_def_cfa_offset 8
	.cfi_offset %rip, -8
	mov %rdx, -16(%rsp)
	mov %rdi, -40(%rsp)
.else
	SAVE_FEW
	mov thread_offset(%rip), %rdi
	cmp %fs:THREAD_MUTED + SPAN_HIGH(%rdi), %rsp
	jb .Lmay_be_muted\@
.Lheard\@:
	mov (%rsp), %rax
.endif
	mov %rsi, -32(%rsp)
	mov %r8, -48(%rsp)
	mov \slot, %rdx
	FIND_SHORTCUT .Lprobe\@, .Lelsewhere\@
	mov SHORTCUT_MODE(%r8), %edx
	test %edx, %edx
	jnz .Lnot_plain\@
.Lplain\@:
	RECORD_AND_LEAVE 0, \kind, \is_jumped_to, .Lslow\@, \slot
	KEEP_LOOKING .Lprobe\@, .Lelsewhere\@, .Lslow\@

.if !\is_jumped_to
	.p2align 6
.Lmay_be_muted\@:
	LEAVE_IF_MUTED \kind, 0, .Lheard\@, \slot
.endif

	.p2align 6
.Lnot_plain\@:
	cmp $1, %edx
	jne .Lnot_one_register\@
	RECORD_AND_LEAVE 1, \kind, \is_jumped_to, .Lslow\@, \slot
.Lnot_one_register\@:
	cmp $MODE_MOST_REGISTERS, %edx
	ja .Lconditional\@
	RECORD_AND_LEAVE MODE_MOST_REGISTERS, \kind, \is_jumped_to, .Lslow\@, \slot

.Lconditional\@:
	sub $MODE_IF_OPEN, %edx
	jb .Lnot_recorded\@
	mov thread_offset(%rip), %rdi
	CHECK_SPAN THREAD_OPEN, .Lslow\@, \slot
	mov session(%rip), %rax
	cmpl $0, ARENA_IS_OFF(%rax)
	jne .Lslow\@
	test %edx, %edx
	jz .Lplain\@
	jmp .Lnot_plain\@

.Lnot_recorded\@:
	cmp $MODE_IGNORED - MODE_IF_OPEN, %edx
	jne .Lslow\@
	FIND_LIBRARY_TARGET \kind, %r8
	mov -48(%rsp), %r8
	RESTORE_FOR_EVENT
	LEAVE \kind, \is_jumped_to

.Lslow\@:
	mov -48(%rsp), %r8
.if \is_jumped_to
	mov -32(%rsp), %rsi
	mov thread_offset(%rip), %rdi
	LEAVE_IF_MUTED \kind, 1, .Lheard\@, \slot
.Lheard\@:
.endif
	mov $\kind, %esi
	CALL_C hook_enter
.if \kind < KIND_LIBRARY_JUMP
	cmpq $0, TARGET
	jne .Ldiverted\@
	LEAVE \kind, \is_jumped_to
.Ldiverted\@:
.endif
	LEAVE_FOR_TARGET \kind
END \name
.endm

/* The compiler calls these as ordinary functions, so they need save nothing. %r9 has the stack pointer. */
.macro FINISH_CYG_HOOK name, function, probe, elsewhere, slow
.Lappend\@:
	APPEND_CALL 0, 1, .Labort\@, \slow, (%r9)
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
ENTRY_HOOK mcount_trampoline_hook, KIND_MCOUNT, 1, 8(%rbp)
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
	BEGIN_EVENT (RING_EVENT_SIZE << \parts), .Lslow\@, (%rsp)
.if \parts
	movl $TAG_EXIT | TAG_VALUES, EVENT_TAG
	mov $RESULT_INTEGER_ONLY << 32 | 1, %rax
	mov %rax, VALUES_HEADER
	PUT_WORD 0, -8
.else
	movl $TAG_EXIT, EVENT_TAG
.endif
	FETCH_AHEAD
	addq $RING_EVENT_SIZE << \parts, (%rdx)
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
	mov %fs:PRODUCER_RING(%rsi), %rdx
	cmp (%rdx), %rcx
	jne .Lrefused
	cmp %fs:PRODUCER_LIMIT(%rsi), %r9
	ja .Lrefused
1:	mov %fs:PRODUCER_MASK(%rsi), %rdi
	and %rcx, %rdi
	mov (%r8), %rax
	mov %rax, IN_EVENT(0)
	mov 8(%r8), %eax
	mov %eax, IN_EVENT(8)
	mov 12(%r8), %eax
	mov %eax, EVENT_TAG
	add $RING_EVENT_SIZE, %r8
	add $RING_EVENT_SIZE, %rcx
	cmp %r9, %rcx
	jne 1b
	mov %rcx, (%rdx)
.Lappended:
	mov $1, %eax
	ret
	ABORT_HANDLER .Linterrupted
.Lrefused:
	xor %eax, %eax
	ret
END ring_try_append

/* As a trampoline does it. */
FUNCTION hooked_nothing
	mov %rax, -16(%rsp)
	lea hooked_nothing_site(%rip), %rax
	jmp trampoline_hook
	.globl hooked_nothing_site
	.hidden hooked_nothing_site
hooked_nothing_site:
	.cfi_adjust_cfa_offset 16
	mov -40(%rsp), %r8
	lea 16(%rsp), %rsp
	.cfi_adjust_cfa_offset -16
	ret
END hooked_nothing

	.section .note.GNU-stack, "", @progbits
