// The stack overflows, perhaps inside a hook. The program's handler, on an alternate stack, jumps
// back to main, which carries on.
// calls: on_overflow=2 leaf=220
#include "case.h"
#include <setjmp.h>
#include <signal.h>
#include <sys/resource.h>

static sigjmp_buf recover;
static volatile int bottomless = 1;

TRACED void on_overflow(int signo)
{
	churn(10);
	siglongjmp(recover, signo);
}

TRACED int plunge(int depth)
{
	volatile char pad[2048];
	pad[0] = depth;
	int below = bottomless ? plunge(depth + 1) : 0;
	return below + pad[0];
}

int main(void)
{
	static char spare[1 << 16];
	CHECK(setrlimit(RLIMIT_STACK, &(struct rlimit){ 1 << 20, 1 << 20 }) == 0);
	sigaltstack(&(stack_t){ .ss_sp = spare, .ss_size = sizeof spare }, NULL);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = on_overflow, .sa_flags = SA_ONSTACK },
	          NULL);
	for (volatile int i = 0; i < 2; i++) {
		if (sigsetjmp(recover, 1) == 0)
			plunge(0);
		printf("recovered, %u\n", churn(100));
	}
}
