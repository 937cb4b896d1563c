// All fibers run in one place, and their stacks are copied in and out.
// calls: fiber=4 descend=200 yield=80 leaf=200
#include "case.h"
#include <ucontext.h>

enum {
	FIBERS = 4,
	STACK = 32 << 10
};
static char shared[STACK], saved[FIBERS][STACK];
static ucontext_t contexts[FIBERS], scheduler;
static unsigned results[FIBERS];

TRACED void yield(int index)
{
	swapcontext(&contexts[index], &scheduler);
	BARRIER();
}

TRACED unsigned descend(int index, int depth)
{
	if (depth)
		return leaf(descend(index, depth - 1)) + 1;
	yield(index);
	return leaf(index) + 1;
}

TRACED void fiber(int index)
{
	for (int i = 0; i < 20; i++)
		results[index] += descend(index, index);
}

int main(void)
{
	for (int round = 0; round <= 20; round++) {
		for (int i = 0; i < FIBERS; i++) {
			memcpy(shared, saved[i], STACK);
			if (round == 0) {
				getcontext(&contexts[i]);
				contexts[i].uc_stack =
					(stack_t){ .ss_sp = shared, .ss_size = STACK };
				contexts[i].uc_link = &scheduler;
				makecontext(&contexts[i], (void (*)(void))fiber, 1, i);
			}
			swapcontext(&scheduler, &contexts[i]);
			memcpy(saved[i], shared, STACK);
		}
	}
	for (int i = 0; i < FIBERS; i++)
		printf("%u\n", results[i]);
}
