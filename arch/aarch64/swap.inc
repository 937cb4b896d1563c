/* Appending an event without a restartable sequence: see protocol/vacancy.h. */
#include "protocol/vacancy.h"

/* Stores `value` where `place` points, if that holds `expected`. Uses x10, and keeps the flags. */
.macro SWAP place, expected, value, fail, store=stxr
	ldxr x10, [\place]
	eor x10, x10, \expected
	cbnz x10, \fail
	\store w10, \value, [\place]
	cbnz w10, \fail
.endm

.macro LOAD_VACANT
	.irp shift, 48, 32, 16, 0
	movk x16, #(VACANT >> \shift) & 0xffff, lsl #\shift
	.endr
.endm

/* For the place in x14, and VACANT in x16. */
.macro SWAP_NEXT value, fail
	SWAP x14, x16, \value, \fail
	add x14, x14, #8
.endm

/*
 * Swaps in an event with the stack pointer in x17 and the tag in w15, for the producer in x14. Goes
 * to `fail` unless there is room for so many bytes. Leaves VACANT in x16, and the head, the ring and
 * the next place in x12, x13 and x14.
 */
.macro BEGIN_SWAP bytes, fail
	stp x10, x11, [sp, #-16]!
	.cfi_adjust_cfa_offset 16
	/* In this order, so that a handler in between cannot make the place lie outside the ring. */
	ldp x13, x16, [x14, #PRODUCER_RING]
	ldr x11, [x14, #PRODUCER_MASK]
	ldr x10, [x14, #PRODUCER_RING]
	ldr x12, [x13]
	add x14, x12, #\bytes
	cmp x10, x13
	ccmp x14, x16, #2, eq
	b.hi \fail
	and x14, x11, x12
	add x14, x14, x13
	add x14, x14, #RING_EVENTS
	LOAD_VACANT
	mrs x11, cntvct_el0
	bfi x11, x17, #48, #16
	SWAP_NEXT x11, \fail
	lsr x11, x17, #16
	bfi x11, x15, #32, #32
	SWAP_NEXT x11, \fail
.endm

/* With the size of the event in x11. Defines `fail`. */
.macro END_SWAP fail, done, slow
	add w11, w11, w12 /* which also clears the ring's `returned` */
	SWAP x13, x12, x11, \fail, stlxr
	.cfi_remember_state
	ldp x10, x11, [sp], #16
	.cfi_adjust_cfa_offset -16
	b \done
	.cfi_restore_state
\fail:
	ldp x10, x11, [sp], #16
	.cfi_adjust_cfa_offset -16
	b \slow
.endm
