// SIGKILL gives no chance to flush: every call made before it must be in the trace already.
// calls: finish=1 leaf=100000
// exit: signal 9
#include "case.h"
#include <signal.h>

TRACED void finish(void)
{
	raise(SIGKILL);
	puts("not reached");
}

int main(void)
{
	dprintf(1, "%u\n", churn(100000));
	finish();
}
