// abort runs the program's own handler, which returns, and the process dies all the same.
// calls: give_up=1 on_abort=1 leaf=5010
// exit: signal 6
#include "case.h"
#include <signal.h>

TRACED void on_abort(int signo)
{
	dprintf(1, "signal %d, %u\n", signo, churn(10));
}

TRACED void give_up(void)
{
	signal(SIGABRT, on_abort);
	abort();
}

int main(void)
{
	dprintf(1, "%u\n", churn(5000));
	give_up();
}
