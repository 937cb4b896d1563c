/*
 * The return stubs. A hook replaces a return address with the stub of its call site, which finds
 * the real one in stubs[] at the same offset. So a replaced address is valid for ever, on any
 * stack, in any thread or forked child.
 */
#include "protocol/hook_state.h"

#define DW_CFA_def_cfa_expression 0x0f
#define DW_CFA_expression 0x10
#define DW_CFA_val_expression 0x16
#define RSP 7
#define RIP 16

#define REGISTER(n) 0x70 + n, 0
#define CONSTANT(n) 0x09, (n) & 0xff
#define ADD(n) 0x23, n
#define DUP 0x12
#define OVER 0x14
#define AND 0x1a
#define MINUS 0x1c
#define TIMES 0x1e
#define PLUS 0x22
#define SHIFT_LEFT 0x24
#define SHIFT_RIGHT 0x25
#define LOAD(size) 0x94, size

#define THIS_STUB REGISTER(RIP), CONSTANT(-STUB_SIZE), AND                 /* 5 bytes */
#define ITS_DATA THIS_STUB, DUP, ADD(2), LOAD(4), PLUS, ADD(6)              /* 13 bytes */
#define GROUP_DATA ITS_DATA, 0x0b, 0x00, 0xf0, AND                          /* 17 bytes: its page */
/* At offsets 6 and 13, where a signal may arrive, the return address is on the stack. Both have bit 2. */
#define CALLERS_SP REGISTER(RIP), CONSTANT(4), AND, CONSTANT(1), SHIFT_LEFT, REGISTER(RSP), PLUS /* 11 bytes */
#define HAS_PUSHED REGISTER(RIP), CONSTANT(4), AND, CONSTANT(2), SHIFT_RIGHT /* 8 bytes */
#define RETURN_SLOT ITS_DATA, REGISTER(RSP), OVER, MINUS, HAS_PUSHED, TIMES, PLUS /* 27 bytes */

	.section .text.return_stubs, "ax", @progbits
	.p2align 12
	.globl return_stubs
	.hidden return_stubs
	.type return_stubs, @function
/*
 * One unwind entry covers them all, so unwinders walk through with nothing wrapped. Stub 0 is never
 * used, since they look up the byte before a return address.
 *
 * libgcc tells frames apart by their CFA, so ours must differ from the callee's; the nongnu
 * libunwind takes the CFA for the caller's stack pointer. Hence it is the caller's stack pointer
 * plus 8, less a word that the runtime sets in the first stub of each group.
 * LLVM's unwinder aborts on a personality routine or DW_CFA_val_offset here.
 */
return_stubs:
	.cfi_startproc
	.cfi_escape DW_CFA_def_cfa_expression, 33, CALLERS_SP, ADD(8), GROUP_DATA, LOAD(1), MINUS
	.cfi_escape DW_CFA_val_expression, RSP, 11, CALLERS_SP
	.cfi_escape DW_CFA_expression, RIP, 27, RETURN_SLOT
	.set offset, 0
	.rept MAX_STUBS
	push stubs + offset(%rip)
	jmp *stubs + offset + 8(%rip)
	int3
	call *(%rsp) /* see trampoline_hook */
	.set offset, offset + STUB_SIZE
	.endr
	.cfi_endproc
	.size return_stubs, . - return_stubs

	.section .note.GNU-stack, "", @progbits
