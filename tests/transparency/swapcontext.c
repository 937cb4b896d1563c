// Three coroutines yield from different depths, so traced frames do not end in last-in order.
// calls: coroutine=3 step=120 yield=60 leaf=120
#include "case.h"
#include <ucontext.h>

static ucontext_t scheduler, contexts[3];
static char stacks[3][1 << 16];
static unsigned sum;

TRACED void yield(int id)
{
	CHECK(swapcontext(&contexts[id], &scheduler) == 0);
}

TRACED void step(int id, int depth)
{
	if (depth == 0)
		yield(id);
	else
		step(id, depth - 1);
	sum = leaf(sum + id);
}

TRACED void coroutine(int id)
{
	for (int i = 0; i < 20; i++)
		step(id, id);
	printf("coroutine %d done at %u\n", id, sum);
}

int main(void)
{
	for (int id = 0; id < 3; id++) {
		getcontext(&contexts[id]);
		contexts[id].uc_stack =
			(stack_t){ .ss_sp = stacks[id], .ss_size = sizeof stacks[id] };
		contexts[id].uc_link = &scheduler;
		makecontext(&contexts[id], (void (*)(void))coroutine, 1, id);
	}
	for (int turn = 0; turn < 3 * 21; turn++)
		CHECK(swapcontext(&scheduler, &contexts[turn % 3]) == 0);
	printf("%u\n", sum);
}
