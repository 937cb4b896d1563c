// Stacks are switched in assembly, as fiber libraries do: no library call gives the switch away.
// calls: fiber=1 give=2000 take=2000 leaf=4000
#include "case.h"
#include "switch_stack.h"

enum {
	SLOTS = 8192
};
static _Alignas(16) void *stack[SLOTS];
static void *main_sp, *fiber_sp;
static unsigned mailbox;

TRACED void give(unsigned value)
{
	mailbox = value;
	switch_stack(&fiber_sp, main_sp);
	BARRIER();
}

TRACED unsigned take(void)
{
	switch_stack(&main_sp, fiber_sp);
	return mailbox;
}

TRACED void fiber(void)
{
	for (unsigned i = 0;; i++)
		give(leaf(i));
}

int main(void)
{
	unsigned sum = 0;
	void **frame = &stack[SLOTS - 16 - SAVED_REGISTERS % 2];
	frame[0] = (void *)fiber;
	frame[1] = (void *)abort;
	frame[-1] = frame; // the first frame pointer
	fiber_sp = frame - SAVED_REGISTERS;
	for (int i = 0; i < 2000; i++)
		sum = leaf(sum + take());
	printf("%u\n", sum);
}
