/*
 * The return stubs. A hook replaces a return address with the stub of its call site, which finds
 * the real one in stubs[] at the same offset. So a replaced address is valid for ever, on any
 * stack, in any thread or forked child.
 */
#include "protocol/hook_state.h"

#define DW_CFA_def_cfa_expression 0x0f
#define DW_CFA_expression 0x10
#define DW_CFA_val_expression 0x16
#define LINK 30
#define SP 31

#define REGISTER(n) 0x70 + n, 0
#define PROGRAM_COUNTER 0x92, 32, 0
#define SMALL(n) 0x30 + n
#define CONSTANT(n) 0x0c, (n) & 0xff, (n) >> 8 & 0xff, (n) >> 16 & 0xff, (n) >> 24
#define ADD(n) 0x23, n
#define DUP 0x12
#define DROP 0x13
#define SWAP 0x16
#define AND 0x1a
#define MINUS 0x1c
#define TIMES 0x1e
#define PLUS 0x22
#define SKIP_IF(n) 0x28, n, 0
#define EQUAL 0x29
#define UNEQUAL 0x2e
#define LOAD(size) 0x94, size

#define STUB_MARK 0x00007472 /* udf, which no compiler puts after a call */
#define SIGNAL_RETURN 0xd2801168 /* its first instruction */

/*
 * No column has the program counter for libgcc, but x30 still leads to the stub; its top bits may be
 * a signature. LLVM's unwinder leaves x30 behind, and has the program counter instead.
 */
#define ALIGNED 0x0e, -STUB_SIZE & 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0, 0, AND             /* 10 bytes */
#define IS_STUB DUP, ADD(8), LOAD(4), CONSTANT(STUB_MARK), EQUAL                             /* 11 bytes */
#define THIS_STUB REGISTER(LINK), ALIGNED, IS_STUB, SKIP_IF(14), DROP, PROGRAM_COUNTER, ALIGNED /* 40 bytes */
/* Each of these takes a stub from the stack. */
#define STUB_ZERO DUP, ADD(12), LOAD(4), MINUS                                               /* 6 bytes */
#define ITS_DATA DUP, STUB_ZERO, LOAD(8), PLUS                                               /* 10 bytes */
#define USUAL_EXCESS STUB_ZERO, DUP, LOAD(8), PLUS, LOAD(1), SMALL(8), SWAP, MINUS           /* 15 bytes */
#define IS_NO_HANDLER ITS_DATA, LOAD(8), DUP, SMALL(0), EQUAL, SKIP_IF(2), LOAD(4), \
	CONSTANT(SIGNAL_RETURN), UNEQUAL                                                     /* 26 bytes */

	.section .text.return_stubs, "ax", %progbits
	.p2align 12
	.globl return_stubs
	.hidden return_stubs
	.type return_stubs, %function
/*
 * One unwind entry covers them all, so unwinders walk through with nothing wrapped. Stub 0 is never
 * used, since they look up the byte before a return address: it has the distance to stubs[].
 *
 * libgcc tells frames apart by their CFA, so ours must differ from the callee's; the nongnu
 * libunwind takes the CFA for the caller's stack pointer. Hence it is the caller's stack pointer
 * plus 8, less a word that the runtime sets in stubs[0]. Above a signal handler it must be the
 * stack pointer itself, because libgcc looks there for the saved registers.
 */
return_stubs:
	.cfi_startproc
	.cfi_escape DW_CFA_def_cfa_expression, 87, THIS_STUB, DUP, USUAL_EXCESS, SWAP, IS_NO_HANDLER, TIMES, REGISTER(SP), PLUS
	.cfi_escape DW_CFA_val_expression, SP, 2, REGISTER(SP)
	.cfi_escape DW_CFA_expression, LINK, 50, THIS_STUB, ITS_DATA
.Lzero:
	.quad stubs - .Lzero, 0
	.set offset, STUB_SIZE
	.rept MAX_STUBS - 1
	adr x16, .
	b .Lto_exit_hook
	.long STUB_MARK, offset
	.set offset, offset + STUB_SIZE
	.endr
.Lto_exit_hook:
	adrp x17, .Lzero
	ldr x17, [x17]
	add x17, x16, x17
	ldp x16, x17, [x17]
	br x17
	.cfi_endproc
	.size return_stubs, . - return_stubs

	.section .note.GNU-stack, "", %progbits
