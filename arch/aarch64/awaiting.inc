/*
 * The calls whose end shows at their return site: see may_be_awaited(). The thread's state is in x14,
 * and a slot is given by its distance from the stack pointer. The flags are kept.
 */
#include "protocol/hook_state.h"

/* Leaves in w12 the CALLER_BITS of the call, or a greater number if they are not known. */
.macro LOOK_UP_RETURN_ADDRESS address
	ADDRESS x12, known_callers
	and x13, \address, #CALLER_TABLE_MASK
	add x12, x12, x13, lsl #1
	ldr w12, [x12]
	lsr x13, \address, #CALLER_TABLE_BITS
	add w12, w12, w13, lsl #3
	add w12, w12, #8
.endm

.macro AWAIT slot
	add x13, sp, #\slot
	str x13, [x14, #THREAD_AWAITED]
.endm

.macro GO_UNLESS_AWAITED slot, label
	ldr x12, [x14, #THREAD_AWAITED]
	add x13, sp, #\slot + 1
	sub x12, x12, x13
	and x12, x12, #-AWAITED_REACH
	cbz x12, \label
.endm
