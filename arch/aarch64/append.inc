/* Appending an event to the thread's ring. */
#include "protocol/event.h"
#include "protocol/hook_state.h"
#include "protocol/assembly.inc"
#include "rseq_signature.h"

.macro ADDRESS register, symbol
	adrp \register, \symbol
	add \register, \register, :lo12:\symbol
.endm

.macro LOAD register, symbol
	adrp \register, \symbol
	ldr \register, [\register, :lo12:\symbol]
.endm

/* Leaves the thread's state in x14. */
.macro FIND_THREAD
	mrs x13, tpidr_el0
	LOAD x14, thread_offset
	add x14, x13, x14
.endm

/*
 * Opens a restartable sequence. If a signal or the scheduler interrupts it before `commit`, the
 * kernel continues at `abort`. So a handler can write to the same ring, or never come back.
 * Leaves the thread's producer in x14, or goes to `refuse` if the thread may not write just now.
 */
.macro BEGIN_SEQUENCE commit, abort, refuse
	DESCRIBE_SEQUENCE .Ldescriptor\@, .Lstart\@, \commit, \abort
	mrs x13, tpidr_el0
	LOAD x14, thread_offset
	LOAD x12, rseq_pointer_offset
	ADDRESS x16, .Ldescriptor\@
	add x14, x13, x14
	str x16, [x13, x12]
.Lstart\@:
	/* The token is wiped in a forked child, whose copy of the key must not open this ring. */
	adrp x12, process_page
	ldr w12, [x12, :lo12:process_page]
	ldr w13, [x14, #PRODUCER_KEY]
	eon w12, w12, w13
	cbnz w12, \refuse
.endm

.macro ABORT_HANDLER label
	.inst RSEQ_SIGNATURE /* a brk, which the kernel looks for */
\label:
.endm

/*
 * Leaves the ring in x13, its head in x12 and the event's address in x14, or goes to `slow` unless
 * there is room for so many bytes.
 */
.macro FIND_ROOM bytes, slow
	ldp x13, x16, [x14, #PRODUCER_RING]
	ldr x14, [x14, #PRODUCER_MASK]
	ldr x12, [x13]
	add x17, x12, #\bytes
	cmp x17, x16
	b.hi \slow
	and x14, x14, x12
	add x14, x14, x13
	add x14, x14, #RING_EVENTS
.endm

/* For the stack pointer in x16 and the tag in w17. The tag overwrites the top of the first. */
.macro WRITE_EVENT
	stur x16, [x14, #6]
	mrs x16, cntvct_el0
	str w16, [x14]
	lsr x16, x16, #32
	strh w16, [x14, #4]
	str w17, [x14, #12]
.endm

/* A release, so that the recorder cannot see the new head before the event. */
.macro PUBLISH size
	add x12, x12, \size
	stlr x12, [x13]
.endm
