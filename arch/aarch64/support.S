/* The runtime's assembly that is no hook. */
#include "protocol/assembly.inc"

	.text
	.arch_extension fp
	.arch_extension simd
	.arch_extension sve

/* C code here never touches these registers. */
FUNCTION save_vector_registers
	stp q0, q1, [x0]
	stp q2, q3, [x0, #32]
	stp q4, q5, [x0, #64]
	stp q6, q7, [x0, #96]
	ret
END save_vector_registers

.macro FOR_SCALABLE_REGISTERS operation
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	\operation p\n, [sp, #\n, mul vl]
	\operation z\n, [sp, #2 + \n, mul vl]
	.endr
	.irp n, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
	\operation z\n, [sp, #2 + \n, mul vl]
	.endr
.endm

FUNCTION syscall_keeping_vectors
	mov x8, x6
	adrp x9, has_scalable_vectors
	ldrb w9, [x9, :lo12:has_scalable_vectors]
	cbnz w9, 1f
	svc #0
	ret
1:	mov x9, sp
	.cfi_def_cfa_register x9
	addvl sp, sp, #-32
	addvl sp, sp, #-2
	FOR_SCALABLE_REGISTERS str
	svc #0
	FOR_SCALABLE_REGISTERS ldr
	mov sp, x9
	ret
END syscall_keeping_vectors

/* Unwinders know a signal frame by these very instructions, where there is no unwind entry. */
	.globl return_from_signal
	.hidden return_from_signal
	nop
return_from_signal:
	mov x8, #139
	svc #0

/* The recorder starts a static program here: x19 has its stack, and x20 its own entry point. */
FUNCTION static_entry
	.cfi_undefined x30
	mov x0, x19
	bl start_in_static_program
	mov sp, x19
	mov x0, #0 /* no function to call at exit */
	ret x20
END static_entry

.macro VARIABLE name, size
	.globl \name
	.hidden \name
	.p2align 4
\name:
	.zero \size
.endm

	.bss
VARIABLE has_scalable_vectors, 1
VARIABLE result_addresses, (16 << 14)

	.section .note.GNU-stack, "", %progbits
