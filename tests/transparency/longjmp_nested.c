// Two jump buffers are live at once; longjmp goes to the newer and to the older one in turn.
// calls: attempt=100 descend=400 leaf=100
#include "case.h"
#include <setjmp.h>

static jmp_buf outer, inner;
static unsigned round_number, sum;

TRACED void descend(int depth)
{
	if (depth == 0)
		longjmp(round_number % 2 ? outer : inner, 1);
	if (depth > 0)
		descend(depth - 1);
	BARRIER();
}

TRACED void attempt(void)
{
	if (setjmp(inner) == 0)
		descend(3);
	sum = leaf(sum + 1);
}

int main(void)
{
	for (round_number = 0; round_number < 100; round_number++) {
		if (setjmp(outer) == 0)
			attempt();
		else
			sum = leaf(sum + 2);
	}
	printf("%u\n", sum);
}
