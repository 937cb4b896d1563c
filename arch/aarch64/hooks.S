/*
 * The hooks. A compiler that knows the callee keeps values even in scratch registers, so each
 * preserves all but the flags, x16, and on exit x17: any call may change those. The quick paths lay
 * out a whole struct registers and save only x12 to x17 in it, so that a slow path adds the rest.
 */
#include "protocol/capture.h"
#include "append.inc"

#define REGISTERS_SIZE 176
#define SAVED(n) [sp, #16 + 8 * (n)]
#define HOOK_RETURN (REGISTERS_SIZE - 8) /* in an exit hook, this is the call's slot */
#define ENTRY_SLOT (REGISTERS_SIZE + 8)

.macro SAVE_FOR_EVENT
	sub sp, sp, #REGISTERS_SIZE
	.cfi_def_cfa_offset REGISTERS_SIZE
	stp x12, x13, SAVED(12)
	stp x14, x15, SAVED(14)
	stp x16, x17, SAVED(16)
.endm

.macro RESTORE_FOR_EVENT
	ldp x12, x13, SAVED(12)
	ldp x14, x15, SAVED(14)
	ldr x17, SAVED(17)
.endm

.macro RETURN
	add sp, sp, #REGISTERS_SIZE
	.cfi_def_cfa_offset 0
	ret
	.cfi_def_cfa_offset REGISTERS_SIZE
.endm

.macro FOR_OTHER_PAIRS operation
	\operation x0, x1, SAVED(0)
	\operation x2, x3, SAVED(2)
	\operation x4, x5, SAVED(4)
	\operation x6, x7, SAVED(6)
	\operation x8, x9, SAVED(8)
	\operation x10, x11, SAVED(10)
	\operation x18, x30, SAVED(18)
.endm

/* After SAVE_FOR_EVENT: completes the struct registers, for calls of C. */
.macro SAVE_THE_REST
	FOR_OTHER_PAIRS stp
	.cfi_offset x30, -8
	mrs x0, nzcv
	stp xzr, x0, [sp]
.endm

.macro RESTORE_ALL
	ldr x0, [sp, #8]
	msr nzcv, x0
	FOR_OTHER_PAIRS ldp
	.cfi_restore x30
	RESTORE_FOR_EVENT
.endm

/*
 * Leaves in x15 the shortcut for this site and caller, and its mode in w16. Shortcut 0 matches
 * nothing. A stale shortcut is filled anew and gets its mode last, hence the acquire.
 */
.macro FIND_SHORTCUT site, caller, missing
	ADDRESS x14, shortcut_table
	add x12, \site, \caller
.Lprobe\@:
	and x12, x12, #INDEX_MASK
	ldr w13, [x14, x12]
	cbz w13, \missing
	add x12, x12, #4
	add x15, x14, x13
	add x15, x15, #INDEX_SLOTS * 4
	ldp x13, x16, [x15, #SHORTCUT_SITE]
	cmp x13, \site
	ccmp x16, \caller, #0, eq
	b.ne .Lprobe\@
	add x16, x15, #SHORTCUT_MODE
	ldar w16, [x16]
.endm

	.text
/* For a function's entry and a library call alike: the trampoline goes on to either. */
FUNCTION entry_hook
	SAVE_FOR_EVENT
	ldr x17, [sp, #ENTRY_SLOT]
	FIND_SHORTCUT x30, x17, .Lmay_be_muted
	cbnz w16, .Lnot_plain
.Lappend_entry:
	BEGIN_SEQUENCE .Lentry_appended, .Labort_entry, .Lslow_entry
	FIND_ROOM RING_EVENT_SIZE, .Lslow_entry
	add x16, sp, #ENTRY_SLOT
	ldr w17, [x15, #SHORTCUT_TAG]
	WRITE_EVENT
	PUBLISH #RING_EVENT_SIZE
.Lentry_appended:
	ldr x16, [x15, #SHORTCUT_STUB]
	str x16, [sp, #ENTRY_SLOT]
.Lentry_done:
	RESTORE_FOR_EVENT
	RETURN
	ABORT_HANDLER .Labort_entry
	b .Lappend_entry

.Lnot_plain:
	cmp w16, #MODE_IGNORED
	b.eq .Lentry_done
	b.hi .Lmay_be_muted
.Lappend_arguments:
	BEGIN_SEQUENCE .Larguments_appended, .Labort_arguments, .Lslow_entry
	FIND_ROOM (5 * RING_EVENT_SIZE), .Lslow_entry
	ldr w16, [x15, #SHORTCUT_MODE]
	cmp w16, #MODE_MOST_REGISTERS /* it may have gone stale while the thread was stopped */
	b.hi .Lslow_entry
	stp x16, x0, [x14, #RING_EVENT_SIZE]
	stp x1, x2, [x14, #2 * RING_EVENT_SIZE]
	stp x3, x4, [x14, #3 * RING_EVENT_SIZE]
	str x5, [x14, #4 * RING_EVENT_SIZE]
	and x16, x16, #~1
	add x12, x12, x16, lsl #3
	add x16, sp, #ENTRY_SLOT
	ldr w17, [x15, #SHORTCUT_TAG]
	WRITE_EVENT
	PUBLISH #2*RING_EVENT_SIZE
.Larguments_appended:
	b .Lentry_appended
	ABORT_HANDLER .Labort_arguments
	b .Lappend_arguments

/* The exit of the call that mutes the thread ends that, so no witness is needed. */
.Lmay_be_muted:
	mrs x13, tpidr_el0
	LOAD x14, thread_offset
	add x14, x13, x14
	ldp x12, x13, [x14, #THREAD_MUTED + SPAN_LOW]
	add x16, sp, #ENTRY_SLOT
	cmp x16, x12
	ccmp x16, x13, #2, hs
	b.hs .Lslow_entry
	FIND_SHORTCUT x30, xzr, .Lslow_entry
	cmp w16, #MODE_IF_MUTED
	b.eq .Lentry_done

.Lslow_entry:
	SAVE_THE_REST
	mov x0, sp
	mov w1, #KIND_ENTRY
	bl hook_enter
	RESTORE_ALL
	ldr x16, [sp]
	cbnz x16, .Ldiverted
	RETURN
/* The target takes the place of the function, and of its trampoline. */
.Ldiverted:
	ldr x30, [sp, #ENTRY_SLOT]
	.cfi_def_cfa_offset REGISTERS_SIZE + 16
	add sp, sp, #REGISTERS_SIZE + 16
	.cfi_def_cfa_offset 0
	br x16
END entry_hook

/* By now the arguments are gone and the return address is signed, so the entry is patched instead. */
FUNCTION mcount_hook
	ret
END mcount_hook

/* The compiler calls these as ordinary functions, so they need save nothing. x9 has the slot. */
.macro FINISH_CYG_HOOK name, function, slow
.Lappend\@:
	BEGIN_SEQUENCE .Lappended\@, .Labort\@, \slow
	FIND_ROOM RING_EVENT_SIZE, \slow
	mov x16, x9
	ldr w17, [x15, #SHORTCUT_TAG]
	WRITE_EVENT
	PUBLISH #RING_EVENT_SIZE
.Lappended\@:
	ret
	ABORT_HANDLER .Labort\@
	b .Lappend\@
\slow:
	stp x29, x30, [sp, #-16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x30, -8
	add x2, sp, #8
	mov x3, x29
	bl \function
	ldp x29, x30, [sp], #16
	.cfi_def_cfa_offset 0
	.cfi_restore x30
	ret
END \name
.endm

FUNCTION cyg_enter_hook
	FIND_SHORTCUT x30, x1, .Lslow_cyg_enter
	ldp x12, x13, [x15, #SHORTCUT_FUNCTION]
	cmp x12, x0
	ccmp w16, #MODE_INLINED, #2, eq
	b.hi .Lslow_cyg_enter
	mov x9, sp
	cmp x13, #0 /* see distance_to_slot() */
	csel x9, x29, x9, lt
	cinv x13, x13, lt
	add x9, x9, x13, lsl #3
FINISH_CYG_HOOK cyg_enter_hook, hook_cyg_enter, .Lslow_cyg_enter

FUNCTION cyg_exit_hook
	add x9, x0, #1
	FIND_SHORTCUT x9, xzr, .Lslow_cyg_exit
	cbnz w16, .Lslow_cyg_exit
	mov x9, sp
	sub x10, sp, #8
	cmp x30, x1
	csel x9, x10, x9, eq
FINISH_CYG_HOOK cyg_exit_hook, hook_cyg_exit, .Lslow_cyg_exit

EXPORT mcount, mcount_hook
EXPORT _mcount, mcount_hook
EXPORT __cyg_profile_func_enter, cyg_enter_hook
EXPORT __cyg_profile_func_exit, cyg_exit_hook

/* A stub leaves the real return address in x16. From here on, this looks like a call from there. */
.macro BEGIN_EXIT
	.cfi_register x30, x16
	mov x30, x16
	.cfi_restore x30
	SAVE_FOR_EVENT
.endm

FUNCTION exit_hook
	BEGIN_EXIT
.Lappend_exit:
	BEGIN_SEQUENCE .Lexit_appended, .Labort_exit, .Lslow_exit
	FIND_ROOM RING_EVENT_SIZE, .Lslow_exit
	add x16, sp, #HOOK_RETURN
	mov w17, #TAG_EXIT
	WRITE_EVENT
	PUBLISH #RING_EVENT_SIZE
.Lexit_appended:
	RESTORE_FOR_EVENT
	RETURN
	ABORT_HANDLER .Labort_exit
	b .Lappend_exit
.Lslow_exit:
	mov w17, #0
/* w17 has the parts of the result, or is negative if nothing is recorded. */
.Lexit_in_c:
	str x17, SAVED(17)
	SAVE_THE_REST
	add x0, sp, #HOOK_RETURN
	bl scopes_leave
	ldr w1, SAVED(17)
	tbnz w1, #31, 1f
	mov x0, sp
	bl hook_exit
1:	RESTORE_ALL
	RETURN
END exit_hook

FUNCTION integer_exit_hook
	BEGIN_EXIT
.Lappend_integer:
	BEGIN_SEQUENCE .Linteger_appended, .Labort_integer, .Lslow_integer
	FIND_ROOM (2 * RING_EVENT_SIZE), .Lslow_integer
	mov x16, #RESULT_INTEGER_ONLY << 16
	orr x16, x16, #1 /* the word count */
	stp x16, x0, [x14, #RING_EVENT_SIZE]
	add x16, sp, #HOOK_RETURN
	mov w17, #TAG_EXIT | TAG_VALUES
	WRITE_EVENT
	PUBLISH #2*RING_EVENT_SIZE
.Linteger_appended:
	RESTORE_FOR_EVENT
	RETURN
	ABORT_HANDLER .Labort_integer
	b .Lappend_integer
.Lslow_integer:
	mov w17, #RESULT_INTEGER_ONLY
	b .Lexit_in_c
END integer_exit_hook

FUNCTION silent_exit_hook
	BEGIN_EXIT
	mov w17, #-1
	b .Lexit_in_c
END silent_exit_hook

/* One exit hook for each combination of enum result_part. */
FUNCTION result_hooks
	.cfi_register x30, x16
	.set parts, 0
	.rept RESULT_PART_COMBINATIONS
	mov w17, #parts
	b .Lexit_with_result
	.p2align 4
	.set parts, parts + 1
	.endr
.Lexit_with_result:
	BEGIN_EXIT
	b .Lexit_in_c
END result_hooks

/* These keep the flags too, as a system call does. */
.macro PLAIN_HOOK name, function
FUNCTION \name
	SAVE_FOR_EVENT
	SAVE_THE_REST
	mov x0, sp
	bl \function
	RESTORE_ALL
	ldr x16, SAVED(16)
	RETURN
END \name
.endm
PLAIN_HOOK before_syscall_hook, hook_before_syscall
PLAIN_HOOK after_syscall_hook, hook_after_syscall

/* bool ring_try_append(const struct ring_event *events, size_t bytes, uint64_t expected_head) */
FUNCTION ring_try_append
	add x1, x2, x1
	BEGIN_SEQUENCE .Lappended, .Linterrupted, .Lrefused
	ldp x13, x16, [x14, #PRODUCER_RING]
	ldr x14, [x14, #PRODUCER_MASK]
	ldr x12, [x13]
	cmp x12, x2
	ccmp x1, x16, #2, eq
	b.hi .Lrefused
	add x15, x13, #RING_EVENTS
1:	and x3, x2, x14
	add x3, x15, x3
	ldp x4, x5, [x0], #RING_EVENT_SIZE
	stp x4, x5, [x3]
	add x2, x2, #RING_EVENT_SIZE
	cmp x2, x1
	b.ne 1b
	stlr x1, [x13]
.Lappended:
	mov w0, #1
	ret
	ABORT_HANDLER .Linterrupted
.Lrefused:
	mov w0, #0
	ret
END ring_try_append

FUNCTION hooked_nothing
	stp x16, x30, [sp, #-16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x30, -8
	bl entry_hook
	.globl hooked_nothing_site
	.hidden hooked_nothing_site
hooked_nothing_site:
	ldp x16, x30, [sp], #16
	.cfi_def_cfa_offset 0
	.cfi_restore x30
	ret
END hooked_nothing

/* Here one entry hook serves all, and nothing is done to have returns predicted. */
.macro SAME_AS name, hook
	.globl \name
	.hidden \name
	.set \name, \hook
.endm
SAME_AS library_jump_hook, entry_hook
SAME_AS library_call_hook, entry_hook
SAME_AS trampoline_hook, entry_hook
SAME_AS mcount_trampoline_hook, entry_hook
SAME_AS skip_stub_call, entry_hook
SAME_AS predicted_exit_hook, exit_hook
SAME_AS predicted_integer_exit_hook, integer_exit_hook

/* No instruction here has room for an offset from the thread pointer, so each looks it up. */
LABEL_THREAD_ACCESSES thread_accesses
LABEL_THREAD_ACCESSES thread_accesses_end

	.section .note.GNU-stack, "", %progbits
