/* Appending an event to the thread's ring, with no register but %rax and %rdx. */
#include "protocol/event.h"
#include "protocol/hook_state.h"
#include "protocol/assembly.inc"
#include "rseq_signature.h"

/* An instruction that reads a field of struct thread. bind_hooks() fills in its offset. */
.macro IN_THREAD operation, field, register
	\operation %fs:0, \register
	NOTE_THREAD_ACCESS \field
.endm

.macro TO_THREAD register, field
	mov \register, %fs:0
	NOTE_THREAD_ACCESS \field
.endm

/* For the key in %eax. The token is wiped in a forked child, whose key must not open this ring. */
.macro CHECK_KEY refuse
	xor process_page(%rip), %eax
	inc %eax
	jnz \refuse
.endm

/*
 * Opens a restartable sequence. If a signal or the scheduler interrupts it before `commit`, the
 * kernel continues at `abort`. So a handler can write to the same ring, or never come back.
 * Goes to `refuse` if the thread may not write just now.
 */
.macro BEGIN_SEQUENCE commit, abort, refuse
	DESCRIBE_SEQUENCE .Ldescriptor\@, .Lstart\@, \commit, \abort
	lea .Ldescriptor\@(%rip), %rax
	mov %rax, %fs:0
.Lstart\@:
	NOTE_THREAD_ACCESS THREAD_RSEQ_POINTER
	IN_THREAD mov, PRODUCER_KEY, %eax
	CHECK_KEY \refuse
.endm

.macro ABORT_HANDLER label
	.byte 0x0f, 0xb9, 0x3d /* ud1, with the signature that the kernel looks for as its operand */
	.long RSEQ_SIGNATURE
\label:
.endm

/* Each store overwrites the top of the one before, so they must come in this order. */
#define IN_EVENT(offset) event_start + offset(%rdx)
#define EVENT_TICKS IN_EVENT(0)
#define EVENT_SP IN_EVENT(6)
#define EVENT_TAG IN_EVENT(12)
#define VALUES_WORD(number) IN_EVENT(RING_EVENT_SIZE + 8 + 8 * number)

/*
 * Writes an event's ticks, and leaves %rdx for IN_EVENT. Goes to `slow` unless there is room for so
 * many slots of values too. The clock is read first, so that the rest runs in its shadow.
 */
.macro BEGIN_EVENT value_slots, slow
	.set event_start, RING_EVENTS - \value_slots * RING_EVENT_SIZE
	rdtsc
	shl $32, %rdx
	or %rdx, %rax
	IN_THREAD mov, PRODUCER_RING, %rdx
	mov (%rdx), %rdx
.if \value_slots
	add $\value_slots * RING_EVENT_SIZE, %rdx
.endif
	IN_THREAD cmp, PRODUCER_LIMIT, %rdx
	jae \slow
	IN_THREAD and, PRODUCER_MASK, %rdx
	IN_THREAD add, PRODUCER_RING, %rdx
	mov %rax, EVENT_TICKS
.endm

/* The recorder's core still holds the lines ahead, and a store would stall while they are fetched. */
.macro FETCH_AHEAD
	prefetchw IN_EVENT(1024)
.endm

/* The last instruction of the sequence. */
.macro PUBLISH bytes:vararg
	IN_THREAD mov, PRODUCER_RING, %rax
	addq \bytes, (%rax)
.endm
