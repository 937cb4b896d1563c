/* Appending an event without a restartable sequence: see protocol/vacancy.h. */
#include "protocol/vacancy.h"

/* Below the stack pointer, where a struct registers would have them. */
#define SWAP_SAVED_RSI -32(%rsp)
#define SWAP_SAVED_R10 -64(%rsp)
#define SWAP_SAVED_R11 -72(%rsp)

/* Only this thread's signal handlers compete for the words, so no swap needs a lock. */
.macro SWAP_WORD number, register, fail
	cmpxchg \register, RING_EVENTS + 8 * (\number)(%rsi)
	jne \fail
.endm

/*
 * Swaps in an event with the tag in %ecx. Goes to `fail` unless there is room for so many slots of
 * values too. Leaves VACANT in %rax, and the ring, its head and the place in %r10, %r11 and %rsi.
 */
.macro BEGIN_SWAP value_slots, fail, slot:vararg
	mov %rsi, SWAP_SAVED_RSI
	mov %r10, SWAP_SAVED_R10
	mov %r11, SWAP_SAVED_R11
	/* In this order, so that a handler in between cannot make the place lie outside the ring. */
	IN_THREAD mov, PRODUCER_RING, %r10
	IN_THREAD mov, PRODUCER_LIMIT, %rdx
	IN_THREAD mov, PRODUCER_MASK, %rsi
	IN_THREAD cmp, PRODUCER_RING, %r10
	jne \fail
	mov (%r10), %r11
	lea (\value_slots) * RING_EVENT_SIZE + 1(%r11), %rax
	cmp %rdx, %rax
	ja \fail
	rdtsc
	and %r11, %rsi
	add %r10, %rsi
	movzwl %dx, %edx
	shl $32, %rdx
	or %rax, %rdx
	lea \slot, %rax
	shl $48, %rax
	or %rax, %rdx
	mov $VACANT, %rax
	SWAP_WORD 0, %rdx, \fail
	lea \slot, %rdx
	shl $16, %rdx
	shrd $32, %rcx, %rdx
	SWAP_WORD 1, %rdx, \fail
.if \value_slots
	mov %rcx, %rdx
	shr $32, %rdx
	SWAP_WORD 2, %rdx, \fail
.endif
.endm

.macro SWAP_VALUE number, value, fail
	mov \value, %rdx
	SWAP_WORD (3 + \number), %rdx, \fail
.endm

/* With the size of the event in %rdx. Defines `fail`, to which all jumps come with ZF clear. */
.macro END_SWAP fail, done, slow
	add %r11, %rdx
	mov %r11, %rax
	cmpxchg %rdx, (%r10)
\fail:
	mov SWAP_SAVED_RSI, %rsi
	mov SWAP_SAVED_R10, %r10
	mov SWAP_SAVED_R11, %r11
	jne \slow
	jmp \done
.endm
