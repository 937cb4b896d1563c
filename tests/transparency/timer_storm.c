// A 10 kHz timer interrupts the program, and the tracer's hooks, with a handler that makes traced
// calls. How often it fires varies; the counts of the main code do not.
// calls: churn=1000 leaf=1000000
#include "case.h"
#include <signal.h>
#include <sys/time.h>

static volatile sig_atomic_t ticks;

TRACED int next_tick(int now)
{
	BARRIER();
	return now % 1000000 + 1;
}

TRACED void on_timer(int signo)
{
	(void)signo;
	ticks = next_tick(ticks);
}

int main(void)
{
	unsigned sum = 0;
	signal(SIGALRM, on_timer);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 100 * SLOWNESS }, { 0, 100 * SLOWNESS } },
	          NULL);
	while (ticks == 0)
		continue;
	for (int i = 0; i < 1000; i++)
		sum += churn(1000);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 0 }, { 0, 0 } }, NULL);
	printf("%u\n", sum);
}
