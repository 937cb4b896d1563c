// Handlers run on an alternate stack, first below the interrupted frames and then above them,
// so stack addresses say nothing about which frames are still live.
// calls: interrupted=400 on_signal=100 leaf=600
#include "case.h"
#include <signal.h>

static unsigned sum;

TRACED void on_signal(int signo)
{
	stack_t now;
	CHECK(sigaltstack(NULL, &now) == 0 && now.ss_flags == SS_ONSTACK);
	sum += churn(2) + signo;
}

TRACED void interrupted(int depth)
{
	if (depth == 0)
		raise(SIGUSR1);
	else
		interrupted(depth - 1);
	sum = leaf(sum);
}

int main(void)
{
	static char below[1 << 16];
	char above[1 << 16];
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK },
	          NULL);
	for (int i = 0; i < 100; i++) {
		stack_t stack = { .ss_sp = i < 50 ? below : above, .ss_size = sizeof below };
		CHECK(sigaltstack(&stack, NULL) == 0);
		interrupted(3);
	}
	printf("%u\n", sum);
}
