// Functions that start with each kind of instruction that cannot simply be copied. Each is called 3
// times.
#include <stdio.h>

#define FUNCTION(name, body)                                                                       \
	long name(long);                                                                           \
	__asm__(".pushsection .text\n.p2align 2\n.globl " #name "\n.type " #name                   \
	        ", %function\n" #name ":\n" body "\n.size " #name ", . - " #name "\n.popsection")

long global = 77;

FUNCTION(by_adr, "adr x1, 1f + 1; ldrb w1, [x1]; add x0, x0, x1; ret; 1: .byte 1, 2, 3, 4");
FUNCTION(by_adr_back, "adr x1, by_adr; adr x2, by_adr; sub x0, x1, x2; ret");
FUNCTION(by_adrp, "adrp x1, global; ldr x1, [x1, :lo12:global]; add x0, x0, x1; ret");
FUNCTION(literal_w, "ldr w1, 1f; add x0, x0, x1; ret; 1: .long -5, -1");
FUNCTION(literal_sw, "ldrsw x1, 1f; add x0, x0, x1; ret; 1: .long -5, 0");
FUNCTION(literal_x, "ldr x16, 1f; add x0, x0, x16; ret; 1: .quad 0x123456789a");
FUNCTION(literal_s, "ldr s1, 1f; fcvtzs x0, s1; ret; 1: .float 12.5");
FUNCTION(literal_d, "ldr d1, 1f; fcvtzs x0, d1; ret; 1: .double 1e15");
FUNCTION(literal_q, "ldr q1, 1f; mov x0, v1.d[1]; ret; 1: .quad 3, 44");
FUNCTION(prefetch, "prfm pldl1keep, 1f; 1: ret");
FUNCTION(only_return, "ret");
FUNCTION(tail_target, "add x0, x0, 9; ret");
FUNCTION(only_jump, "b tail_target");
FUNCTION(by_cbz, "cbz x0, 1f; mov x0, 5; ret; 1: mov x0, 6; ret");
FUNCTION(by_tbnz, "tbnz x0, 1, 1f; mov x0, 7; ret; 1: mov x0, 8; ret");
FUNCTION(loop_cbnz, "0: lsr x0, x0, 1; cbnz x0, 0b; ret");
FUNCTION(loop_tbz, "0: add x0, x0, 1; tbz x0, 4, 0b; ret");
FUNCTION(loop_condition, "0: add x0, x0, 7; cmp x0, 100; b.lt 0b; ret");
FUNCTION(loop_jump, "0: tbnz x0, 5, 1f; add x0, x0, 3; b 0b; 1: ret");
FUNCTION(loop_marked, "hint 34; 0: add x0, x0, 1; tbz x0, 3, 0b; ret");
FUNCTION(signs, "hint 25; stp x29, x30, [sp, -16]!; ldp x29, x30, [sp], 16; hint 29; ret");
FUNCTION(signs_with_b, "hint 27; 0: add x0, x0, 1; tbz x0, 2, 0b; hint 31; ret");

// These three are entered with more than the usual registers set.
FUNCTION(exclusive, "0: ldaxr x0, [x1]; add x0, x0, 1; stlxr w2, x0, [x1]; cbnz w2, 0b; ret");
FUNCTION(starts_with_bl, "bl 1f; add x0, x0, 1; ret x9; 1: lsl x0, x0, 1; ret");
FUNCTION(starts_with_blr, "blr x2; add x0, x0, 1; ret x9");
FUNCTION(doubles, "lsl x0, x0, 1; ret");
FUNCTION(sets_registers,
         "stp x29, x30, [sp, -16]!; adrp x1, global; add x1, x1, :lo12:global; bl exclusive\n"
         "adr x9, 1f; bl starts_with_bl; 1: adr x9, 2f; adr x2, doubles; bl starts_with_blr\n"
         "2: ldp x29, x30, [sp], 16; ret");

// A caller may keep values in any register that it sees its callee leave alone.
FUNCTION(touches_nothing, "nop; ret");
FUNCTION(keeps_registers,
         "stp x29, x30, [sp, -16]!\n"
         ".irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,18; add x\\n, x0, \\n; .endr\n"
         "bl touches_nothing\n"
         ".irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,18; eor x0, x\\n, x0, ror 59; .endr\n"
         "ldp x29, x30, [sp], 16; ret");

#define SHOW(name) printf("%s %ld\n", #name, name(i))

int main(void)
{
	for (long i = 0; i < 3; i++) {
		SHOW(by_adr), SHOW(by_adr_back), SHOW(by_adrp), SHOW(literal_w), SHOW(literal_sw);
		SHOW(literal_x), SHOW(literal_s), SHOW(literal_d), SHOW(literal_q), SHOW(prefetch);
		SHOW(only_return), SHOW(only_jump), SHOW(by_cbz), SHOW(by_tbnz), SHOW(loop_cbnz);
		SHOW(loop_tbz), SHOW(loop_condition), SHOW(loop_jump), SHOW(loop_marked);
		SHOW(signs), SHOW(signs_with_b), SHOW(sets_registers), SHOW(keeps_registers);
	}
}
