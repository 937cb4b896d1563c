// An unhandled fault: the frames that were open, which matter most, must be in the trace.
// calls: descend=4 store=1 leaf=5000
// exit: signal 11
#include "case.h"

static int *volatile nowhere;

TRACED void store(int value)
{
	*nowhere = value;
}

TRACED void descend(int depth)
{
	if (depth == 0)
		store(1);
	else
		descend(depth - 1);
	BARRIER();
}

int main(void)
{
	dprintf(1, "%u\n", churn(5000));
	descend(3);
}
