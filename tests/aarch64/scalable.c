// SVE arguments and results fill whole registers, which a system call in a hook would cut short.
#include <arm_sve.h>
#include <stdio.h>

__attribute__((noipa)) svint32_t blend(svbool_t lanes, svint32_t a, svint32_t b)
{
	return svadd_s32_m(lanes, a, b);
}

int main(void)
{
	svint32_t total = svindex_s32(1, 3);
	svbool_t lanes = svcmpgt_n_s32(svptrue_b32(), total, 5);

	for (int i = 0; i < 20000; i++)
		total = blend(lanes, total, svindex_s32(i, 7));
	printf("%ld\n", (long)svaddv_s32(svptrue_b32(), total));
}
