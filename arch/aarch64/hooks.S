/*
 * The hooks. A trampoline may call one between any two instructions, so each keeps every register and
 * the flags.
 *
 * The trampoline has pushed x16 and x30, and then one more pair that the hook takes off. It passes
 * the site in x16. The quick paths lay out a whole struct registers and save only what they use in
 * it, so that a slow path adds the rest.
 */
#include "protocol/capture.h"
#include "append.inc"
#include "awaiting.inc"
#include "swap.inc"

#define REGISTERS_SIZE 176
#define SAVED(n) [sp, #16 + 8 * (n)]
#define SAVED_FLAGS [sp, #8]
#define HOOK_RETURN [sp, #REGISTERS_SIZE - 8]
#define SLOT (REGISTERS_SIZE + 24) /* from the stack pointer */

.macro SAVE_FOR_EVENT
	sub sp, sp, #REGISTERS_SIZE
	.cfi_def_cfa_offset REGISTERS_SIZE
	stp x12, x13, SAVED(12)
	stp x14, x15, SAVED(14)
	stp x16, x17, SAVED(16)
	str x30, HOOK_RETURN
	.cfi_offset x30, -8
	mrs x12, nzcv
	str x12, SAVED_FLAGS
.endm

.macro RETURN
	.cfi_remember_state
	ldr x12, SAVED_FLAGS
	msr nzcv, x12
	ldp x12, x13, SAVED(12)
	ldp x14, x15, SAVED(14)
	ldr x17, SAVED(17)
	ldr x30, HOOK_RETURN
	add sp, sp, #REGISTERS_SIZE + 16
	.cfi_restore x30
	.cfi_escape 0x0f, 2, 0x8f, 0x70 /* the CFA is 16 bytes below the stack pointer */
	ret
	.cfi_restore_state
.endm

.macro FOR_OTHER_PAIRS operation
	\operation x0, x1, SAVED(0)
	\operation x2, x3, SAVED(2)
	\operation x4, x5, SAVED(4)
	\operation x6, x7, SAVED(6)
	\operation x8, x9, SAVED(8)
	\operation x10, x11, SAVED(10)
.endm

/* As APPEND, for a thread without restartable sequences. */
.macro APPEND_BY_SWAPPING records, done, slow
.if \records == RECORDS_REGISTERS
	BEGIN_SWAP (5 * RING_EVENT_SIZE), .Lfailed\@
.else
	BEGIN_SWAP (RING_EVENT_SIZE << \records), .Lfailed\@
.endif
.if \records != RECORDS_PLAINLY
	lsr x11, x15, #32
	SWAP_NEXT x11, .Lfailed\@
	SWAP_NEXT x0, .Lfailed\@
.endif
.if \records == RECORDS_REGISTERS
	lsr x11, x15, #33
	cbz x11, .Lswapped\@
	SWAP_NEXT x1, .Lfailed\@
	SWAP_NEXT x2, .Lfailed\@
	tbz x11, #1, .Lswapped\@
	SWAP_NEXT x3, .Lfailed\@
	SWAP_NEXT x4, .Lfailed\@
	tbz x11, #0, .Lswapped\@
	SWAP_NEXT x5, .Lfailed\@
.Lswapped\@:
	add x11, x11, #2
	lsl x11, x11, #4
.else
	mov x11, #RING_EVENT_SIZE << \records
.endif
	END_SWAP .Lfailed\@, \done, \slow
.endm

/* Goes to `slow` if the slot in x17 is on the thread's ordered stack, and not below this end of its range. */
.macro CHECK_ORDERED_RANGE end, slow
	ldr x12, [x14, #THREAD_ORDERED_TOP]
	cmp x17, x12
	b.hs .Lelsewhere\@
	ldr x12, [x14, #PRODUCER_RING]
	ldr x12, [x12, #\end]
	cmp x17, x12
	b.hs \slow
.Lelsewhere\@:
.endm

/*
 * Appends an event with the tag in w15, whose upper half then starts the values, which are x0 and
 * those after it. `finish` must return.
 */
.macro APPEND records, range_end, slow, finish, base, offset
.Lagain\@:
	BEGIN_SEQUENCE .Lappended\@, .Labort\@, .Lrefused\@
	add x17, \base, #\offset
	CHECK_ORDERED_RANGE \range_end, \slow
.if \records == RECORDS_PLAINLY
	FIND_ROOM RING_EVENT_SIZE, \slow
.elseif \records == RECORDS_ONE_REGISTER
	FIND_ROOM (2 * RING_EVENT_SIZE), \slow
.else
	FIND_ROOM (5 * RING_EVENT_SIZE), \slow
	stp x1, x2, [x14, #2 * RING_EVENT_SIZE]
	stp x3, x4, [x14, #3 * RING_EVENT_SIZE]
	str x5, [x14, #4 * RING_EVENT_SIZE]
	lsr x16, x15, #33
	add x12, x12, x16, lsl #4
.endif
.if \records != RECORDS_PLAINLY
	lsr x16, x15, #32
	stp x16, x0, [x14, #RING_EVENT_SIZE]
	add x12, x12, #RING_EVENT_SIZE
.endif
	add x16, \base, #\offset
	mov w17, w15
	WRITE_EVENT
	PUBLISH #RING_EVENT_SIZE
.Lappended\@:
	\finish
	ABORT_HANDLER .Labort\@
	b .Lagain\@
.Lrefused\@:
	eor w12, w12, #KEY_SWAPS
	cbnz w12, \slow
	add x17, \base, #\offset
	CHECK_ORDERED_RANGE \range_end, \slow
	APPEND_BY_SWAPPING \records, .Lappended\@, \slow
.endm

/* Goes `outside` unless the slot lies in this struct stack_range of the thread. No slot is a guard here. */
.macro CHECK_RANGE stack_range, outside
	ldp x12, x13, [x14, #\stack_range + RANGE_LOW]
	add x17, sp, #SLOT
	cmp x17, x12
	ccmp x17, x13, #2, hs
	b.hs \outside
.endm

.macro LOOK_UP_CALLER
	ldr x30, [sp, #SLOT]
	hint 7 /* xpaclri */
	LOOK_UP_RETURN_ADDRESS x30
.endm

/* See may_be_awaited(). */
.macro END_AWAITING
	FIND_THREAD
	AWAIT (SLOT + 8)
	RETURN
.endm

.macro ENTRY_HOOK variant
FUNCTION entry_hook_\variant
	SAVE_FOR_EVENT
.Lsaved_for_entry_hook_\variant:
	FIND_THREAD
.if \variant & VARIANT_GUARDED
	CHECK_RANGE THREAD_MUTED, .Lheard\@
	b restore_and_return
.Lheard\@:
.endif
.if (\variant & 3) == RECORDS_IN_C
	b leave_to_c
.else
.if \variant & VARIANT_GUARDED
	CHECK_RANGE THREAD_OPEN, leave_to_c
	LOAD x12, session
	ldr w12, [x12, #ARENA_IS_OFF]
	cbnz w12, leave_to_c
.endif
	ldr x15, [x16, #SITE_TAG]
	LOOK_UP_CALLER
.if \variant & VARIANT_AWAITS
	cmp w12, #RETURN_IS_UNHOOKED
	b.hs leave_to_c
	tbz w12, #1, 1f /* RETURN_IS_IF_AWAITED */
	AWAIT SLOT
1:
.else
	cmp w12, #RETURN_IS_UNHOOKED | RETURN_IS_IF_AWAITED
	b.hs leave_to_c
.endif
	tbz w12, #0, 2f /* CALLER_IS_UNHOOKED */
	orr x15, x15, #CALLER_IS_UNHOOKED
	/* A call whose end is estimated may have returned since. */
	ldr x12, [x14, #THREAD_LOST_SLOT]
	cbnz x12, leave_to_c
2:
.if \variant & VARIANT_JUMPS
	APPEND (\variant & 3), RING_ORDERED_LOW, leave_to_c, RETURN, sp, SLOT
.else
	APPEND (\variant & 3), RING_ORDERED_HIGH, leave_to_c, RETURN, sp, SLOT
.endif
.endif
END entry_hook_\variant
.endm

.macro EXIT_HOOK variant
FUNCTION exit_hook_\variant
	SAVE_FOR_EVENT
.Lsaved_for_exit_hook_\variant:
.if \variant & (VARIANT_GUARDED | VARIANT_AWAITS)
	FIND_THREAD
.endif
.if \variant & VARIANT_GUARDED
	CHECK_RANGE THREAD_MUTED, .Lheard\@
	b restore_and_return
.Lheard\@:
.endif
.if \variant & VARIANT_AWAITS
	GO_UNLESS_AWAITED SLOT, restore_and_return
.endif
.if (\variant & 3) >= RECORDS_IN_C
	b leave_to_c
.else
.if \variant & VARIANT_GUARDED
	CHECK_RANGE THREAD_OPEN, leave_to_c
.endif
	ldr x15, [x16, #SITE_TAG]
.if \variant & VARIANT_AWAITS
	APPEND (\variant & 3), RING_ORDERED_HIGH, leave_to_c, END_AWAITING, sp, SLOT
.else
	APPEND (\variant & 3), RING_ORDERED_HIGH, leave_to_c, RETURN, sp, SLOT
.endif
.endif
END exit_hook_\variant
.endm

/* Goes on in `hook`, unless the thread is on another CPU than it was last seen on. */
.macro CPU_HOOK hook
FUNCTION cpu_\hook
	SAVE_FOR_EVENT
	FIND_THREAD
	LOAD x12, rseq_pointer_offset
	add x12, x13, x12
	ldur w12, [x12, #-RSEQ_CPU_BELOW_POINTER]
	ldr w15, [x14, #THREAD_CPU_SEEN]
	add w12, w12, #CPU_SEEN_BIAS
	cmp w12, w15
	b.ne leave_to_c
	b .Lsaved_for_\hook
END cpu_\hook
.endm

/* Bit 0 of the variant stands for SITE_END_IS_SEEN, and bit 1 for SITE_IF_AWAITED. */
.macro TAIL_JUMP_HOOK variant
FUNCTION tail_jump_hook_\variant
	SAVE_FOR_EVENT
	FIND_THREAD
.if \variant & 2
	GO_UNLESS_AWAITED SLOT, restore_and_return
.endif
.if !(\variant & 1)
	LOOK_UP_CALLER
	cmp w12, #RETURN_IS_UNHOOKED
	b.hs leave_to_c
.endif
	AWAIT SLOT
	b restore_and_return
END tail_jump_hook_\variant
.endm

	.text
DEFINE_EVENT_HOOKS
DEFINE_VARIANTS TAIL_JUMP_HOOK, tail_jump_hook, 0, 1, 2, 3

FUNCTION late_exit_hook
	SAVE_FOR_EVENT
	FIND_THREAD
	ldr x12, [x14, #THREAD_LOST_SLOT]
	cbz x12, restore_and_return
	b leave_to_c
END late_exit_hook

FUNCTION hook_in_c
	SAVE_FOR_EVENT
leave_to_c:
	FOR_OTHER_PAIRS stp
	str x18, SAVED(18)
	str x29, [sp]
	mov x0, sp
	ldr x1, SAVED(16)
	bl hook_site
	FOR_OTHER_PAIRS ldp
	ldr x18, SAVED(18)
restore_and_return:
	RETURN
END hook_in_c

FUNCTION unsettled_hook
	b hook_in_c
END unsettled_hook

FUNCTION ignoring_hook
	add sp, sp, #16
	.cfi_escape 0x0f, 2, 0x8f, 0x70
	ret
END ignoring_hook

/* A hook returns here to have the function in x16 run. The one that was called may have signed x30. */
FUNCTION diverted_call
	.cfi_def_cfa_offset 16
	.cfi_offset x30, -8
	ldp x16, x30, [sp], #16
	.cfi_def_cfa_offset 0
	.cfi_restore x30
	hint 7 /* xpaclri */
	br x16
END diverted_call

/* By now the arguments are gone and the return address is signed, so the entry is patched instead. */
FUNCTION mcount_hook
	.globl fentry_hook
	.hidden fentry_hook
fentry_hook:
	ret
END mcount_hook

/*
 * Leaves in x11 the cache entry for this call and caller, and its tag in w15. A stale cache entry is filled
 * anew and gets its revision last, hence the acquire.
 */
.macro FIND_CACHE_ENTRY missing, call, caller
	LOAD x14, site_cache_table
	cbz x14, \missing
	add x12, \call, \caller
.Lprobe\@:
	and x12, x12, #INDEX_MASK
	ldr w13, [x14, x12]
	cbz w13, \missing
	add x12, x12, #4
	add x11, x14, x13
	add x11, x11, #INDEX_SLOTS * 4
	ldp x13, x16, [x11, #CACHE_ENTRY_CALL]
	cmp x13, \call
	ccmp x16, \caller, #0, eq
	b.ne .Lprobe\@
	add x16, x11, #CACHE_ENTRY_REVISION
	ldar w16, [x16]
	ADDRESS x13, resident
	ldr w13, [x13, #RESIDENT_REVISION]
	cmp w16, w13
	b.ne \missing
	ldr w15, [x11, #CACHE_ENTRY_TAG]
.endm

/* The compiler calls these as ordinary functions, so they need save nothing. x9 has the slot. */
.macro FINISH_CYG_HOOK name, function, slow
	APPEND RECORDS_PLAINLY, RING_ORDERED_HIGH, \slow, ret, x9, 0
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
	FIND_CACHE_ENTRY .Lslow_cyg_enter, x30, x1
	ldp x12, x13, [x11, #CACHE_ENTRY_FUNCTION]
	cmp x12, x0
	b.ne .Lslow_cyg_enter
	mov x9, sp
	cmp x13, #0 /* see distance_to_slot() */
	csel x9, x29, x9, lt
	cinv x13, x13, lt
	add x9, x9, x13, lsl #3
FINISH_CYG_HOOK cyg_enter_hook, hook_cyg_enter, .Lslow_cyg_enter

FUNCTION cyg_exit_hook
	add x9, x0, #1
	FIND_CACHE_ENTRY .Lslow_cyg_exit, x9, xzr
	mov x9, sp
	sub x10, sp, #8
	cmp x30, x1
	csel x9, x10, x9, eq
FINISH_CYG_HOOK cyg_exit_hook, hook_cyg_exit, .Lslow_cyg_exit

EXPORT mcount, mcount_hook
EXPORT _mcount, mcount_hook
EXPORT __cyg_profile_func_enter, cyg_enter_hook
EXPORT __cyg_profile_func_exit, cyg_exit_hook

/* bool ring_try_append(const struct ring_event *events, size_t bytes, uint64_t head_word) */
FUNCTION ring_try_append
	add x1, x1, w2, uxtw
	BEGIN_SEQUENCE .Lappended, .Linterrupted, .Lrefused
	ldp x13, x16, [x14, #PRODUCER_RING]
	ldr x14, [x14, #PRODUCER_MASK]
	ldr x12, [x13]
	cmp x12, x2
	ccmp x1, x16, #2, eq
	b.hi .Lrefused
	add x15, x13, #RING_EVENTS
	mov w2, w2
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

/* As trampolines do it, with the two sites that it is given. */
FUNCTION hooked_nothing
	.irp site, x0, x1
	stp x16, x30, [sp, #-16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x30, -8
	str xzr, [sp, #-16]!
	.cfi_def_cfa_offset 32
	mov x16, \site
	ldr x30, [x16]
	blr x30
	.cfi_def_cfa_offset 16
	ldp x16, x30, [sp], #16
	.cfi_def_cfa_offset 0
	.cfi_restore x30
	.endr
	ret
END hooked_nothing

/* No instruction here has room for an offset from the thread pointer, so each looks it up. */
LABEL_THREAD_ACCESSES thread_accesses
LABEL_THREAD_ACCESSES thread_accesses_end

	.section .note.GNU-stack, "", %progbits
