// Recursion 100000 deep, twice over, on a stack that is big enough for it.
// calls: descend=200000 leaf=2
#include "case.h"

TRACED unsigned descend(unsigned depth)
{
	unsigned below = depth == 1 ? leaf(1) : descend(depth - 1);
	BARRIER();
	return below * 3 + 1;
}

int main(void)
{
	printf("%u\n", descend(100000));
	printf("%u\n", descend(100000));
}
