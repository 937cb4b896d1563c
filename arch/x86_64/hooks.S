/*
 * The hooks. A trampoline may call one between any two instructions, so each keeps every register and
 * the red zone. Only hook_in_c and ignoring_hook keep the flags too.
 *
 * The trampoline has made a frame of HOOK_FRAME bytes with %rax at its bottom, and passes the site
 * in %rax. The quick paths save what they use below the stack pointer, laid out as a struct
 * registers, so that a slow path only has to add the rest.
 */
#include "protocol/capture.h"
#include "append.inc"
#include "hook_frame.h"
#include "swap.inc"

#define REGISTERS_SIZE 96
#define SAVED_RAX 8(%rsp)
#define SAVED_SITE -8(%rsp)
#define SAVED_RDX -16(%rsp)
#define SAVED_RCX -24(%rsp)
#define SLOT HOOK_FRAME+8(%rsp) /* of the call's return address */

.macro RETURN
	mov SAVED_RAX, %rax
	ret $HOOK_FRAME
.endm

/* Calls C with all registers and %rax as its arguments, then loads the registers from there. */
.macro CALLING_C name, function
FUNCTION \name
	mov %rdx, SAVED_RDX
	mov %rcx, SAVED_RCX
	mov %rsi, -32(%rsp)
	mov %rdi, -40(%rsp)
	mov %r8, -48(%rsp)
	mov %r9, -56(%rsp)
	mov %r10, -64(%rsp)
	mov %r11, -72(%rsp)
	mov %rbp, -80(%rsp)
	mov %rbx, -88(%rsp)
	.cfi_offset %rbx, -96
	mov %rax, %rsi
	lahf
	seto %al
	mov %eax, -REGISTERS_SIZE(%rsp)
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
	mov -REGISTERS_SIZE(%rsp), %eax
	add $0x7f, %al /* overflows if seto gave 1 */
	sahf
	mov SAVED_RDX, %rdx
	mov SAVED_RCX, %rcx
	mov -32(%rsp), %rsi
	mov -40(%rsp), %rdi
	mov -48(%rsp), %r8
	mov -56(%rsp), %r9
	mov -64(%rsp), %r10
	mov -72(%rsp), %r11
	RETURN
END \name
.endm

/* Goes `outside` unless the values that %rcx counts take up so many slots after their first. */
.macro CHECK_SLOTS count, outside
	mov %rcx, %rdx
	shr $33, %rdx
	cmp $\count, %edx
	jb \outside
.endm

/* As APPEND, for a thread without restartable sequences. */
.macro APPEND_BY_SWAPPING records, done, slow, value, slot:vararg
.if \records == RECORDS_REGISTERS
	BEGIN_SWAP (1 + MAX_CAPTURED_REGISTERS / 2), .Lfailed\@, \slot
	SWAP_VALUE 0, %rdi, .Lfailed\@
	CHECK_SLOTS 1, .Lswapped\@
	SWAP_VALUE 1, SWAP_SAVED_RSI, .Lfailed\@
	SWAP_VALUE 2, SAVED_RDX, .Lfailed\@
	CHECK_SLOTS 2, .Lswapped\@
	SWAP_VALUE 3, SAVED_RCX, .Lfailed\@
	SWAP_VALUE 4, %r8, .Lfailed\@
	CHECK_SLOTS 3, .Lswapped\@
	SWAP_VALUE 5, %r9, .Lfailed\@
	mov $3, %edx
.Lswapped\@:
	add $2, %edx
	shl $4, %edx
.else
	BEGIN_SWAP \records, .Lfailed\@, \slot
.if \records == RECORDS_ONE_REGISTER
	SWAP_VALUE 0, \value, .Lfailed\@
.endif
	mov $RING_EVENT_SIZE << \records, %edx
.endif
	END_SWAP .Lfailed\@, \done, \slow
.endm

/* Goes to `slow` if the slot is on the thread's ordered stack, and not below this end of its range. */
.macro CHECK_ORDERED_RANGE end, slow, slot:vararg
	lea \slot, %rax
	IN_THREAD cmp, THREAD_ORDERED_TOP, %rax
	jae .Lelsewhere\@
	IN_THREAD mov, PRODUCER_RING, %rdx
	cmp \end(%rdx), %rax
	jae \slow
.Lelsewhere\@:
.endm

/*
 * Appends an event with the tag in %ecx, whose upper half then starts the values. One value is taken
 * from `value`; more are the argument registers. `finish` must return.
 */
.macro APPEND records, range_end, slow, finish, value, slot:vararg
.Lagain\@:
	BEGIN_SEQUENCE .Lappended\@, .Labort\@, .Lrefused\@
	CHECK_ORDERED_RANGE \range_end, \slow, \slot
.if \records == RECORDS_REGISTERS
	BEGIN_EVENT (1 + MAX_CAPTURED_REGISTERS / 2), \slow
.else
	BEGIN_EVENT \records, \slow
.endif
	lea \slot, %rax
	mov %rax, EVENT_SP
.if \records == RECORDS_PLAINLY
	mov %ecx, EVENT_TAG
	FETCH_AHEAD
	PUBLISH $RING_EVENT_SIZE
.elseif \records == RECORDS_ONE_REGISTER
	mov %rcx, EVENT_TAG
	mov \value, %rax
	mov %rax, VALUES_WORD(0)
	FETCH_AHEAD
	PUBLISH $2 * RING_EVENT_SIZE
.else
	mov %rcx, EVENT_TAG
	mov %rdi, VALUES_WORD(0)
	mov %rsi, VALUES_WORD(1)
	mov SAVED_RDX, %rax
	mov %rax, VALUES_WORD(2)
	mov SAVED_RCX, %rax
	mov %rax, VALUES_WORD(3)
	mov %r8, VALUES_WORD(4)
	mov %r9, VALUES_WORD(5)
	FETCH_AHEAD
	mov %rcx, %rax
	shr $33, %rax
	add %eax, %eax
	lea 2 * RING_EVENT_SIZE(, %rax, 8), %edx
	PUBLISH %rdx
.endif
.Lappended\@:
	\finish
	ABORT_HANDLER .Labort\@
	jmp .Lagain\@
.Lrefused\@:
	jno \slow /* CHECK_KEY overflows for KEY_SWAPS alone */
	APPEND_BY_SWAPPING \records, .Lappended\@, \slow, \value, \slot
.endm

/* Goes `outside` unless the slot in %rdx lies in this struct stack_range of the thread. */
.macro CHECK_RANGE stack_range, outside
	IN_THREAD cmp, (\stack_range + RANGE_HIGH), %rdx
	jae \outside
	IN_THREAD cmp, (\stack_range + RANGE_LOW), %rdx
	jb \outside
.endm

/* The same, unless the call that the stack range belongs to is still open. */
.macro CHECK_GUARD stack_range, outside
	IN_THREAD mov, (\stack_range + RANGE_GUARD), %rdx
	mov (%rdx), %rdx
	IN_THREAD cmp, (\stack_range + RANGE_VALUE), %rdx
	jne \outside
.endm

/* Leaves in %eax the CALLER_BITS of the call, or a greater number if they are not known. */
.macro LOOK_UP_CALLER
	mov SLOT, %edx
	and $CALLER_TABLE_MASK, %edx
	lea known_callers(%rip), %rax
	mov (%rax, %rdx, 2), %eax
	mov SLOT, %rdx
	shr $CALLER_TABLE_BITS, %rdx
	lea 8(%rax, %rdx, 8), %eax
.endm

.macro AWAIT_END
	lea SLOT, %rdx
	TO_THREAD %rdx, THREAD_AWAITED
.endm

/* Returns unless the end of a call may be awaited here. %rdx has been saved. */
.macro RETURN_UNLESS_AWAITED
	IN_THREAD mov, THREAD_AWAITED, %rdx
	sub %rsp, %rdx
	sub $HOOK_FRAME + 8 + 1, %rdx
	cmp $AWAITED_REACH, %rdx
	jae .Lawaited\@
	mov SAVED_RDX, %rdx
	RETURN
.Lawaited\@:
.endm

.macro RESTORE_AND_RETURN
	mov SAVED_RDX, %rdx
	mov SAVED_RCX, %rcx
	RETURN
.endm

/* See may_be_awaited(). */
.macro END_AWAITING
	lea 8+SLOT, %rdx
	TO_THREAD %rdx, THREAD_AWAITED
	RESTORE_AND_RETURN
.endm

.macro ENTRY_HOOK variant
FUNCTION entry_hook_\variant
	mov %rdx, SAVED_RDX
.Lsaved_for_entry_hook_\variant:
.if \variant & VARIANT_GUARDED
	lea SLOT, %rdx
	CHECK_RANGE THREAD_MUTED, .Lheard\@
	CHECK_GUARD THREAD_MUTED, leave_to_c
	mov SAVED_RDX, %rdx
	RETURN
.Lheard\@:
.endif
.if (\variant & 3) == RECORDS_IN_C
	jmp leave_to_c
.else
.if \variant & VARIANT_GUARDED
	CHECK_RANGE THREAD_OPEN, leave_to_c
	CHECK_GUARD THREAD_OPEN, leave_to_c
	mov session(%rip), %rdx
	cmpl $0, ARENA_IS_OFF(%rdx)
	jne leave_to_c
.endif
	mov %rax, SAVED_SITE
	mov %rcx, SAVED_RCX
	mov SITE_TAG(%rax), %rcx
	LOOK_UP_CALLER
.if \variant & VARIANT_AWAITS
	test %eax, %eax
.else
	test $~RETURN_IS_UNHOOKED, %eax
.endif
	jnz .Lunusual\@
.Lusual\@:
.if \variant & VARIANT_JUMPS
	APPEND (\variant & 3), RING_ORDERED_LOW, restore_and_leave_to_c, RESTORE_AND_RETURN, %rdi, SLOT
.else
	APPEND (\variant & 3), RING_ORDERED_HIGH, restore_and_leave_to_c, RESTORE_AND_RETURN, %rdi, SLOT
.endif

.Lunusual\@:
.if \variant & VARIANT_AWAITS
	cmp $RETURN_IS_UNHOOKED, %eax
	jae restore_and_leave_to_c
	test $RETURN_IS_IF_AWAITED, %al
	jz 1f
	AWAIT_END
1:
.else
	cmp $RETURN_IS_UNHOOKED | RETURN_IS_IF_AWAITED, %eax
	jae restore_and_leave_to_c
.endif
	and $CALLER_IS_UNHOOKED, %eax
	jz .Lusual\@
	or %rax, %rcx
	/* A call whose end is estimated may have returned since. */
	IN_THREAD mov, THREAD_LOST_SLOT, %rax
	test %rax, %rax
	jz .Lusual\@
	jmp restore_and_leave_to_c
.endif
END entry_hook_\variant
.endm

.macro EXIT_HOOK variant
FUNCTION exit_hook_\variant
	mov %rdx, SAVED_RDX
.Lsaved_for_exit_hook_\variant:
.if \variant & VARIANT_GUARDED
	lea SLOT, %rdx
	CHECK_RANGE THREAD_MUTED, .Lheard\@
	mov SAVED_RDX, %rdx
	RETURN
.Lheard\@:
.endif
.if \variant & VARIANT_AWAITS
	RETURN_UNLESS_AWAITED
.endif
.if (\variant & 3) >= RECORDS_IN_C
	jmp leave_to_c
.else
.if \variant & VARIANT_GUARDED
	lea SLOT, %rdx
	CHECK_RANGE THREAD_OPEN, leave_to_c
.endif
	mov %rax, SAVED_SITE
	mov %rcx, SAVED_RCX
	mov SITE_TAG(%rax), %rcx
.if \variant & VARIANT_AWAITS
	APPEND (\variant & 3), RING_ORDERED_HIGH, restore_and_leave_to_c, END_AWAITING, SAVED_RAX, SLOT
.else
	APPEND (\variant & 3), RING_ORDERED_HIGH, restore_and_leave_to_c, RESTORE_AND_RETURN, SAVED_RAX, SLOT
.endif
.endif
END exit_hook_\variant
.endm

/* Goes on in `hook`, unless the thread is on another CPU than it was last seen on. */
.macro CPU_HOOK hook
FUNCTION cpu_\hook
	mov %rdx, SAVED_RDX
	IN_THREAD mov, THREAD_RSEQ_CPU, %edx
	add $CPU_SEEN_BIAS, %edx
	IN_THREAD cmp, THREAD_CPU_SEEN, %edx
	jne leave_to_c
	jmp .Lsaved_for_\hook
END cpu_\hook
.endm

/* Bit 0 of the variant stands for SITE_END_IS_SEEN, and bit 1 for SITE_IF_AWAITED. */
.macro TAIL_JUMP_HOOK variant
FUNCTION tail_jump_hook_\variant
	mov %rdx, SAVED_RDX
.if \variant & 2
	RETURN_UNLESS_AWAITED
.endif
.if !(\variant & 1)
	mov %rax, SAVED_SITE
	LOOK_UP_CALLER
	cmp $RETURN_IS_UNHOOKED, %eax
	mov SAVED_SITE, %rax
	jae leave_to_c
.endif
	AWAIT_END
	mov SAVED_RDX, %rdx
	RETURN
END tail_jump_hook_\variant
.endm

LABEL_THREAD_ACCESSES thread_accesses

	.text
DEFINE_EVENT_HOOKS
DEFINE_VARIANTS TAIL_JUMP_HOOK, tail_jump_hook, 0, 1, 2, 3

/* It keeps the flags, since the planner has not looked at the callers. */
FUNCTION late_exit_hook
	mov %rcx, SAVED_RCX
	IN_THREAD mov, THREAD_LOST_SLOT, %rcx
	jrcxz 1f
	mov SAVED_RCX, %rcx
	jmp hook_in_c
1:	mov SAVED_RCX, %rcx
	RETURN
END late_exit_hook

FUNCTION restore_and_leave_to_c
	mov SAVED_SITE, %rax
	mov SAVED_RCX, %rcx
leave_to_c:
	mov SAVED_RDX, %rdx
	jmp hook_in_c
END restore_and_leave_to_c

CALLING_C hook_in_c, hook_site

FUNCTION unsettled_hook
	jmp hook_in_c
END unsettled_hook

FUNCTION ignoring_hook
	RETURN
END ignoring_hook

/* What a trampoline does before its call. */
.macro MAKE_FRAME
	lea -HOOK_FRAME(%rsp), %rsp
	.cfi_adjust_cfa_offset HOOK_FRAME
	mov %rax, (%rsp)
.endm

CALLING_C compiled_hook_in_c, hook_compiled

/* These run only where a function's entry is not patched. */
.macro COMPILED_HOOK name, kind
FUNCTION \name
	MAKE_FRAME
	mov $\kind, %eax
	call compiled_hook_in_c
	.cfi_adjust_cfa_offset -HOOK_FRAME
	ret
END \name
.endm
COMPILED_HOOK mcount_hook, KIND_MCOUNT
COMPILED_HOOK fentry_hook, KIND_FENTRY

/*
 * Leaves in %r8 the cache entry for this call and caller, and its tag in %ecx. The table's address needs
 * no relocation: an IFUNC resolver may call a hook before the runtime is relocated.
 */
.macro FIND_CACHE_ENTRY missing, call, caller
	mov site_cache_table(%rip), %rcx
	test %rcx, %rcx
	jz \missing
	mov \caller, %rdx
	add \call, %rdx
.Lprobe\@:
	and $INDEX_MASK, %edx
	mov (%rcx, %rdx), %eax
	test %eax, %eax
	jz \missing
	lea INDEX_SLOTS * 4(%rcx, %rax), %r8
	add $4, %edx
	mov \call, %rax
	cmp CACHE_ENTRY_CALL(%r8), %rax
	jne .Lprobe\@
	cmpq \caller, CACHE_ENTRY_CALLER(%r8)
	jne .Lprobe\@
	mov CACHE_ENTRY_REVISION(%r8), %eax
	cmp resident + RESIDENT_REVISION(%rip), %eax
	jne \missing
	mov CACHE_ENTRY_TAG(%r8), %ecx
.endm

/* The compiler calls these as ordinary functions, so they need save nothing. %r9 has the slot. */
.macro FINISH_CYG_HOOK name, function, slow
	APPEND RECORDS_PLAINLY, RING_ORDERED_HIGH, \slow, ret, 0, (%r9)
\slow:
	mov %rsp, %rdx
	mov %rbp, %rcx
	jmp \function
END \name
.endm

FUNCTION cyg_enter_hook
	FIND_CACHE_ENTRY .Lslow_cyg_enter, (%rsp), %rsi
	cmp CACHE_ENTRY_FUNCTION(%r8), %rdi
	jne .Lslow_cyg_enter
	mov CACHE_ENTRY_DISTANCE(%r8), %r9
	lea 8(%rsp, %r9, 8), %r9
	test $TAG_SHARES_FRAME, %cl /* it is inlined, and has no return address of its own */
	jnz 1f
	cmp (%r9), %rsi
	jne .Lslow_cyg_enter
1:
FINISH_CYG_HOOK cyg_enter_hook, hook_cyg_enter, .Lslow_cyg_enter

FUNCTION cyg_exit_hook
	lea 1(%rdi), %r9
	FIND_CACHE_ENTRY .Lslow_cyg_exit, %r9, $0
	lea 8(%rsp), %r9
	cmp (%rsp), %rsi
	cmove %rsp, %r9
FINISH_CYG_HOOK cyg_exit_hook, hook_cyg_exit, .Lslow_cyg_exit

EXPORT mcount, mcount_hook
EXPORT _mcount, mcount_hook
EXPORT __fentry__, fentry_hook
EXPORT __cyg_profile_func_enter, cyg_enter_hook
EXPORT __cyg_profile_func_exit, cyg_exit_hook

/*
 * bool ring_try_append(const struct ring_event *events, size_t bytes, uint64_t head_word)
 * It looks the thread's offsets up, and so works where the hooks could not be bound to them.
 */
FUNCTION ring_try_append
	mov %rdi, %r8
	mov %rdx, %r10
	mov %edx, %ecx
	lea (%rcx, %rsi), %r9
	DESCRIBE_SEQUENCE .Ldescriptor, .Lstart, .Lappended, .Linterrupted
	mov thread_offset(%rip), %rsi
	mov rseq_pointer_offset(%rip), %rdx
	lea .Ldescriptor(%rip), %rax
	mov %rax, %fs:(%rdx)
.Lstart:
	mov %fs:PRODUCER_KEY(%rsi), %eax
	CHECK_KEY .Lrefused
	mov %fs:PRODUCER_RING(%rsi), %rdx
	cmp (%rdx), %r10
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

/* As trampolines do it, with the two sites that it is given. */
FUNCTION hooked_nothing
	.irp site, %rdi, %rsi
	MAKE_FRAME
	mov \site, %rax
	call *(%rax)
	.cfi_adjust_cfa_offset -HOOK_FRAME
	.endr
	ret
END hooked_nothing

LABEL_THREAD_ACCESSES thread_accesses_end

	.section .note.GNU-stack, "", @progbits
