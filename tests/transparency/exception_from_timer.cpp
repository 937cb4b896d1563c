// A timer's handler throws at any instruction, also at those of the hooks.
// flags: -fnon-call-exceptions -Wl,-z,now
// calls: attempt=1500
// skip: clang cyg pg fentry (untraced, no exception can pass the hooks of libc)
#include "case.h"
#include <signal.h>
#include <sys/time.h>

static volatile sig_atomic_t is_armed;

extern "C" {
TRACED void on_timer(int)
{
	if (is_armed) {
		is_armed = 0;
		throw 1;
	}
}

TRACED void spin()
{
	is_armed = 1;
	for (const char *volatile text = "abc";;)
		churn(strlen(text));
}

static void (*volatile may_throw)() = spin;

TRACED unsigned attempt(unsigned a, unsigned b, unsigned c)
{
	try {
		may_throw();
	} catch (int one) {
		return a * 3 + b * 5 + c * 7 + one;
	}
	return 0;
}
}

int main()
{
	struct sigaction action = {};
	struct itimerval often = { { 0, 60 * SLOWNESS }, { 0, 60 * SLOWNESS } }, never = {};
	unsigned sum = 0;
	action.sa_handler = on_timer;
	sigset_t none;
	sigemptyset(&none);
	sigaction(SIGALRM, &action, nullptr);
	setitimer(ITIMER_REAL, &often, nullptr);
	for (unsigned i = 0; i < 1500; i++) {
		sum += attempt(i, sum, i ^ sum);
		sigprocmask(SIG_SETMASK, &none, nullptr);
	}
	setitimer(ITIMER_REAL, &never, nullptr);
	printf("%u\n", sum);
}
