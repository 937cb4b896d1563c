// Entries that are awkward to patch: a function shorter than a jump, a loop that starts within the
// first five bytes, and first instructions that are relative to the program counter.
// calls: identity=100 last_node=100 read_global=100 forward=100 leaf=100
#include "case.h"

struct node {
	struct node *next;
};
static volatile unsigned global = 9;

TRACED unsigned identity(unsigned x)
{
	BARRIER();
	return x;
}

TRACED struct node *last_node(struct node *node)
{
	struct node *last;
	do {
		BARRIER();
		last = node;
		node = node->next;
	} while (node);
	return last;
}

TRACED unsigned read_global(void)
{
	return global;
}

TRACED unsigned forward(unsigned x)
{
	return leaf(x);
}

int main(void)
{
	struct node list[3] = { { &list[1] }, { &list[2] }, { NULL } };
	unsigned sum = 0;
	for (unsigned i = 0; i < 100; i++)
		sum = forward(sum + identity(i) + read_global() + (last_node(list) - list));
	printf("%u\n", sum);
}
