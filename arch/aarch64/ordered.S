/*
 * The hooks of ordered and counted calls: see protocol/ordering.h. Inline they would take up to fifty
 * instructions at each site, and a call is cheap on this CPU.
 *
 * The trampoline has pushed x16 and x30. It passes the function's permit in x16, with an entry's tag
 * in the low half. A hook leaves 0 there, or else the trampoline goes on to the timed hook. No
 * instruction here sets the flags, so they need not be saved.
 */
#include "append.inc"
#include "awaiting.inc"
#include "swap.inc"

#define FRAME 32
#define SLOT (FRAME + 8) /* from the stack pointer */

/* Moves the permit to x15. */
.macro BEGIN_HOOK
	stp x12, x13, [sp, #-FRAME]!
	.cfi_def_cfa_offset FRAME
	stp x14, x15, [sp, #16]
	mov x15, x16
.endm

.macro RETURN is_refused
	.cfi_remember_state
	mov x16, #\is_refused
	ldp x14, x15, [sp, #16]
	ldp x12, x13, [sp], #FRAME
	.cfi_def_cfa_offset 0
	ret
	.cfi_restore_state
.endm

/* Leaves the sum of a field of the thread and a permit in x13. Their generations must cancel out. */
.macro ADD_PERMIT field, permit, refuse
	ldr x13, [x14, #\field]
	add x13, x13, \permit
	lsr x12, x13, #GENERATION_SHIFT
	cbnz x12, \refuse
.endm

/* Goes to `refuse` unless this call may be ordered. Leaves the ring in x13, and the slot in x16. */
.macro CHECK_PERMIT_AND_RANGE refuse
	and x12, x15, #-(1 << GENERATION_SHIFT)
	ADD_PERMIT THREAD_ORDERED_RING, x12, \refuse
	add x16, sp, #SLOT
	ldr x12, [x13, #RING_ORDERED_LOW]
	tbnz x12, #63, \refuse /* a closed range, which the signs below would not show */
	sub x12, x16, x12
	tbnz x12, #63, \refuse
	ldr x12, [x13, #RING_ORDERED_HIGH]
	sub x12, x16, x12
	tbz x12, #63, \refuse
.endm

/* Leaves the head in x12, the ring in x13, the event's second word in x15, and its address in x16. */
.macro PREPARE_ENTRY refuse
	CHECK_PERMIT_AND_RANGE \refuse
	bfi x16, x15, #32, #32
	mov x15, x16
	ldr w12, [x13]
	ldr w16, [x13, #RING_ORDERED_LIMIT]
	sub x16, x12, x16
	tbz x16, #63, \refuse
	ldr x16, [x14, #PRODUCER_MASK]
	and x16, x16, x12
	add x16, x16, x13
	add x16, x16, #RING_EVENTS
.endm

.macro APPEND_ENTRY_BY_SWAPPING done, refuse
	PREPARE_ENTRY \refuse
	/* The mask must be that of this ring, whatever a handler did. */
	ldr x14, [x14, #PRODUCER_RING]
	eor x14, x14, x13
	cbnz x14, \refuse
	stp x10, x11, [sp, #-16]!
	.cfi_adjust_cfa_offset 16
	ldr w11, [x13, #RING_RETURNED]
	bfi x12, x11, #32, #32
	mov x14, x16
	LOAD_VACANT
	SWAP_NEXT x11, .Lfailed\@
	SWAP_NEXT x15, .Lfailed\@
	mov x11, #RING_EVENT_SIZE
	END_SWAP .Lfailed\@, \done, \refuse
.endm

/* The halves of the head's word are loaded apart, since an exit may have just stored one of them. */
.macro ORDERED_ENTRY awaits
	BEGIN_HOOK
.if \awaits
	/* A return address is not signed when a function starts. */
	ldr x16, [sp, #SLOT]
	LOOK_UP_RETURN_ADDRESS x16
	and w12, w12, #-RETURN_IS_UNHOOKED
	cbnz w12, .Lrefused\@
	FIND_THREAD
	AWAIT SLOT
.endif
	BEGIN_SEQUENCE .Lappended\@, .Lrefused\@, .Lno_sequence\@
	PREPARE_ENTRY .Lrefused\@
	ldr w14, [x13, #RING_RETURNED]
	stp x14, x15, [x16]
	PUBLISH #RING_EVENT_SIZE
.Lappended\@:
	RETURN 0
	ABORT_HANDLER .Lrefused\@
	RETURN 1
.Lno_sequence\@:
	eor w12, w12, #KEY_SWAPS
	cbnz w12, .Lrefused\@
	APPEND_ENTRY_BY_SWAPPING .Lappended\@, .Lrefused\@
.endm

/*
 * The store needs no release: it overwrites half of the word that the last one wrote, so the recorder
 * cannot see it earlier than that. An exit that has no entry in the trace may lie below one that is
 * pending, and must not hide it.
 */
.macro ORDERED_EXIT awaits
	BEGIN_HOOK
	FIND_THREAD
.if \awaits
	GO_UNLESS_AWAITED SLOT, .Ldone\@
.endif
	CHECK_PERMIT_AND_RANGE .Lrefused\@
	ldr w12, [x13, #RING_RETURNED]
	sub x12, x12, w16, uxtw
	tbz x12, #63, 1f
	str w16, [x13, #RING_RETURNED]
1:
.if \awaits
	AWAIT (SLOT + 8)
.endif
.Ldone\@:
	RETURN 0
.Lrefused\@:
	RETURN 1
.endm

/* The low half of the permit has the counter's offset. A signal's handler may count the same function. */
.macro COUNT
	BEGIN_HOOK
	FIND_THREAD
	ADD_PERMIT THREAD_COUNTERS, x15, .Lrefused\@
1:	ldxr x12, [x13]
	add x12, x12, #1
	stxr w14, x12, [x13]
	cbnz w14, 1b
	RETURN 0
.Lrefused\@:
	RETURN 1
.endm

.macro ORDERED_HOOK variant
FUNCTION ordered_hook_\variant
.if \variant == COUNTING_HOOK
	COUNT
.elseif \variant & ORDERED_IS_EXIT
	ORDERED_EXIT (\variant & ORDERED_AWAITS)
.else
	ORDERED_ENTRY (\variant & ORDERED_AWAITS)
.endif
END ordered_hook_\variant
.endm

	.text
DEFINE_VARIANTS ORDERED_HOOK, ordered_hook, 0, 1, 2, 3, 4

	.section .note.GNU-stack, "", %progbits
