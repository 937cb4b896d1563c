// Ten thousand fibers with small stacks, side by side.
// calls: fiber=10000 yield=20000 leaf=20000
#include "case.h"
#include <ucontext.h>

enum {
	FIBERS = 10000,
	STACK = 8 << 10
};
static char stacks[FIBERS][STACK];
static ucontext_t contexts[FIBERS], scheduler;
static unsigned sum;

TRACED void yield(int index)
{
	swapcontext(&contexts[index], &scheduler);
	BARRIER();
}

TRACED void fiber(int index)
{
	for (int i = 0; i < 2; i++) {
		yield(index);
		sum = leaf(sum + index);
	}
}

int main(void)
{
	for (int i = 0; i < FIBERS; i++) {
		getcontext(&contexts[i]);
		contexts[i].uc_stack = (stack_t){ .ss_sp = stacks[i], .ss_size = STACK };
		contexts[i].uc_link = &scheduler;
		makecontext(&contexts[i], (void (*)(void))fiber, 1, i);
	}
	for (int i = 0; i < 3 * FIBERS; i++)
		swapcontext(&scheduler, &contexts[i % FIBERS]);
	printf("%u\n", sum);
}
