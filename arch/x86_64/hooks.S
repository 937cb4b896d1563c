/*
 * The hooks. Each preserves every register but the flags, since a compiler that knows the callee
 * keeps values even in scratch registers. The quick paths save what they use in the red zone, laid
 * out as the top of a struct registers, so that a slow path only has to add the rest.
 */
#include "protocol/capture.h"
#include "append.inc"

#define REGISTERS_SIZE 96
#define SAVED_RAX -8(%rsp)
#define SAVED_RDX -16(%rsp)
#define SAVED_R8 -48(%rsp)
#define SITE 0(%rsp)

.macro SAVE_FOR_EVENT
	mov %rax, SAVED_RAX
	mov %rdx, SAVED_RDX
.endm

.macro RESTORE_FOR_EVENT
	mov SAVED_RAX, %rax
	mov SAVED_RDX, %rdx
.endm

/*
 * After SAVE_FOR_EVENT: calls C with all registers and a 16-bit number as its arguments, then loads
 * the registers from there.
 */
.macro CALL_C function, number=$0
	mov %rcx, -24(%rsp)
	mov %rsi, -32(%rsp)
	mov %rdi, -40(%rsp)
	mov %r8, SAVED_R8
	mov %r9, -56(%rsp)
	mov %r10, -64(%rsp)
	mov %r11, -72(%rsp)
	mov %rbp, -80(%rsp)
	mov %rbx, -88(%rsp)
	.cfi_offset %rbx, -96
	mov \number, %si
	movzwl %si, %esi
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
	mov -32(%rsp), %rsi
	mov -40(%rsp), %rdi
	mov SAVED_R8, %r8
	mov -56(%rsp), %r9
	mov -64(%rsp), %r10
	mov -72(%rsp), %r11
	RESTORE_FOR_EVENT
.endm

/* Appends the event for the shortcut in %r8, with up to so many argument registers. */
.macro APPEND_CALL registers, fetches, abort, slow, slot:vararg
	BEGIN_SEQUENCE .Lappended\@, \abort, \slow
.if \registers
	BEGIN_EVENT (1 + \registers / 2), \slow
.else
	BEGIN_EVENT 0, \slow
.endif
	lea \slot, %rax
	mov %rax, EVENT_SP
.if \registers == 0
	mov SHORTCUT_TAG(%r8), %eax
	mov %eax, EVENT_TAG
.if \fetches
	FETCH_AHEAD
.endif
	PUBLISH $RING_EVENT_SIZE
.elseif \registers == 1
	mov SHORTCUT_TAG(%r8), %eax
	bts $32, %rax /* the word count follows the tag */
	mov %rax, EVENT_TAG
	mov %rdi, VALUES_WORD(0)
	PUBLISH $2 * RING_EVENT_SIZE
.else
	mov %rdi, VALUES_WORD(0)
	mov %rsi, VALUES_WORD(1)
	mov SAVED_RDX, %rax
	mov %rax, VALUES_WORD(2)
	mov %rcx, VALUES_WORD(3)
	mov SAVED_R8, %rax
	mov %rax, VALUES_WORD(4)
	mov %r9, VALUES_WORD(5)
	mov SHORTCUT_TAG(%r8), %rax /* with the mode, which becomes the word count */
	btr $32 + MODE_IF_OPEN_BIT, %rax
	mov %rax, EVENT_TAG
	shr $32, %rax
	cmp $MODE_MOST_REGISTERS, %eax /* it may have gone stale while the thread was stopped */
	ja \slow
	and $~1, %eax
	lea 2 * RING_EVENT_SIZE(, %rax, 8), %edx
	PUBLISH %rdx
.endif
.Lappended\@:
.endm

/*
 * Leaves in %r8 the shortcut at the index's position in %edx, and goes on if it is for this site.
 * It loads no pointer: an IFUNC resolver may call a hook before the runtime is relocated.
 */
.macro TRY_SHORTCUT site, other
	and $INDEX_MASK, %edx
	lea shortcut_table + INDEX_SLOTS * 4(%rip), %r8
	mov -INDEX_SLOTS * 4(%r8, %rdx), %eax
	add %rax, %r8
	mov \site, %rax
	cmp SHORTCUT_SITE(%r8), %rax
	jne \other
.endm

/* Goes `again` with the next position, unless the search has come to an empty one. */
.macro TRY_NEXT again, missing
	add $4, %edx
	cmpq $0, SHORTCUT_SITE(%r8)
	jne \again
	jmp \missing
.endm

/* Leaves in %r8 the shortcut for this site and caller. */
.macro FIND_SHORTCUT search, site, caller:vararg
	mov \caller, %rdx
	add \site, %rdx
\search\()_probe:
	TRY_SHORTCUT \site, \search\()_other
	mov \caller, %rax
	cmp SHORTCUT_CALLER(%r8), %rax
	jne \search\()_other
.endm

/* The rest of that loop, out of the way of the usual case. */
.macro KEEP_LOOKING search, missing
\search\()_other:
	TRY_NEXT \search\()_probe, \missing
.endm

/* Goes `outside` unless the call lies in this struct span of the thread. */
.macro CHECK_SPAN span, outside, slot:vararg
	lea \slot, %rax
	IN_THREAD cmp, (\span + SPAN_HIGH), %rax
	jae \outside
	IN_THREAD cmp, (\span + SPAN_LOW), %rax
	jb \outside
	IN_THREAD mov, (\span + SPAN_WITNESS), %rax
	mov (%rax), %rax
	IN_THREAD cmp, (\span + SPAN_VALUE), %rax
	jne \outside
.endm

/* A hook may leave by way of the address that lies at the bottom of the saved registers. */
#define TARGET -REGISTERS_SIZE(%rsp)

.macro FIND_LIBRARY_TARGET kind
.if \kind >= KIND_LIBRARY_JUMP
	mov SHORTCUT_TARGET(%r8), %rax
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

/* With the call's shortcut in %r8, and nothing more to record. */
.macro RESTORE_AND_LEAVE kind, is_jumped_to
	FIND_LIBRARY_TARGET \kind
	RESTORE_FOR_EVENT
	mov SAVED_R8, %r8
	LEAVE \kind, \is_jumped_to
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
.if \is_jumped_to
	RESTORE_FOR_EVENT
	jmp *SHORTCUT_TARGET(%r8)
.else
	RESTORE_AND_LEAVE \kind, 0
.endif
	ABORT_HANDLER .Labort\@
	jmp .Lappend\@
.endm

/* In a muted thread, the site alone says whether a call is dropped. */
.macro LEAVE_IF_MUTED kind, is_jumped_to, heard, slot:vararg
	CHECK_SPAN THREAD_MUTED, \heard, \slot
	mov SITE, %edx
.Lprobe\@:
	TRY_SHORTCUT SITE, .Lelsewhere\@
	cmpl $MODE_IF_MUTED, SHORTCUT_MODE(%r8)
	jne .Lelsewhere\@
	RESTORE_AND_LEAVE \kind, \is_jumped_to
.Lelsewhere\@:
	TRY_NEXT .Lprobe\@, \heard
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
	mov %rdx, SAVED_RDX
	mov %r8, SAVED_R8
.else
	SAVE_FOR_EVENT
	mov %r8, SAVED_R8
	IN_THREAD cmp, (THREAD_MUTED + SPAN_HIGH), %rsp
	jb .Lmay_be_muted\@
.Lheard\@:
.endif
	FIND_SHORTCUT .Lsearch\@, SITE, \slot
	mov SHORTCUT_MODE(%r8), %edx
	test %edx, %edx
	jnz .Lnot_plain\@
.Lplain\@:
	RECORD_AND_LEAVE 0, \kind, \is_jumped_to, .Lslow\@, \slot
	KEEP_LOOKING .Lsearch\@, .Lslow\@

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
	RESTORE_AND_LEAVE \kind, \is_jumped_to

.Lslow\@:
.if \is_jumped_to
	LEAVE_IF_MUTED \kind, 1, .Lheard\@, \slot
.Lheard\@:
.endif
	mov SAVED_R8, %r8
	CALL_C hook_enter, $\kind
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
.macro FINISH_CYG_HOOK name, function, search, slow
.Lappend\@:
	APPEND_CALL 0, 1, .Labort\@, \slow, (%r9)
	ret
	ABORT_HANDLER .Labort\@
	jmp .Lappend\@
	KEEP_LOOKING \search, \slow
\slow:
	mov %rsp, %rdx
	mov %rbp, %rcx
	jmp \function
END \name
.endm

LABEL_THREAD_ACCESSES thread_accesses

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
	FIND_SHORTCUT .Lcyg_enter, SITE, %rsi
	cmp SHORTCUT_FUNCTION(%r8), %rdi
	jne .Lslow_cyg_enter
	mov SHORTCUT_DISTANCE(%r8), %r9
	lea 8(%rsp, %r9, 8), %r9
	cmpl $MODE_INLINED, SHORTCUT_MODE(%r8)
	ja .Lslow_cyg_enter
	je 1f
	cmp (%r9), %rsi
	jne .Lslow_cyg_enter
1:
FINISH_CYG_HOOK cyg_enter_hook, hook_cyg_enter, .Lcyg_enter, .Lslow_cyg_enter

FUNCTION cyg_exit_hook
	lea 1(%rdi), %r9
	FIND_SHORTCUT .Lcyg_exit, %r9, $0
	cmpl $MODE_PLAIN, SHORTCUT_MODE(%r8)
	jne .Lslow_cyg_exit
	lea 8(%rsp), %r9
	cmp (%rsp), %rsi
	cmove %rsp, %r9
FINISH_CYG_HOOK cyg_exit_hook, hook_cyg_exit, .Lcyg_exit, .Lslow_cyg_exit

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
	BEGIN_EVENT \parts, .Lslow\@
	mov %rsp, EVENT_SP
.if \parts
	mov $(RESULT_INTEGER_ONLY << 16 | 1) << 32 | TAG_EXIT | TAG_VALUES, %rax
	mov %rax, EVENT_TAG
	mov SAVED_RAX, %rax
	mov %rax, VALUES_WORD(0)
.else
	movl $TAG_EXIT, EVENT_TAG
.endif
	FETCH_AHEAD
	PUBLISH $RING_EVENT_SIZE << \parts
.Lappended\@:
	RESTORE_FOR_EVENT
	\return
	ABORT_HANDLER .Labort\@
	jmp .Lappend\@
.Lslow\@:
	CALL_C hook_exit, $\parts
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
	CALL_C hook_exit, -REGISTERS_SIZE(%rsp)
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

/*
 * bool ring_try_append(const struct ring_event *events, size_t bytes, uint64_t expected_head)
 * It looks the thread's offsets up, and so works where the hooks could not be bound to them.
 */
FUNCTION ring_try_append
	mov %rdi, %r8
	mov %rdx, %rcx
	lea (%rdx, %rsi), %r9
	DESCRIBE_SEQUENCE .Ldescriptor, .Lstart, .Lappended, .Linterrupted
	mov thread_offset(%rip), %rsi
	mov rseq_pointer_offset(%rip), %rdx
	lea .Ldescriptor(%rip), %rax
	mov %rax, %fs:(%rdx)
.Lstart:
	mov %fs:PRODUCER_KEY(%rsi), %eax
	CHECK_KEY .Lrefused
	mov %fs:PRODUCER_RING(%rsi), %rdx
	cmp (%rdx), %rcx
	jne .Lrefused
	cmp %fs:PRODUCER_LIMIT(%rsi), %r9
	ja .Lrefused
1:	mov %fs:PRODUCER_MASK(%rsi), %rdi
	and %rcx, %rdi
	mov (%r8), %rax
	mov %rax, RING_EVENTS(%rdx, %rdi)
	mov 8(%r8), %eax
	mov %eax, RING_EVENTS + 8(%rdx, %rdi)
	mov 12(%r8), %eax
	mov %eax, RING_EVENTS + 12(%rdx, %rdi)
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

LABEL_THREAD_ACCESSES thread_accesses_end

	.section .note.GNU-stack, "", @progbits
