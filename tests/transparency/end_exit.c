// _exit runs no handlers and flushes nothing: buffered output stays lost, and the trace stays whole.
// calls: finish=1 leaf=5000
// exit: 7
#include "case.h"

TRACED void finish(int code)
{
	printf("never flushed");
	_exit(code);
}

int main(void)
{
	dprintf(1, "%u\n", churn(5000));
	finish(7);
}
