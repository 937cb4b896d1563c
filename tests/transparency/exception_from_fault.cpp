// A signal handler throws, for faults in a function's body and in its very first instruction.
// flags: -fnon-call-exceptions
// calls: load=200 divide=100 guarded=300 on_fault=200 cleanup=300
// skip: clang (it has no -fnon-call-exceptions)
#include "case.h"
#include <signal.h>

static int cleanups;

extern "C" {
TRACED void cleanup()
{
	cleanups++;
}

TRACED void on_fault(int number)
{
	throw number;
}

TRACED long load(long *pointer)
{
	return pointer[0] + pointer[1] * 3;
}

TRACED long divide(long a, long b)
{
#ifdef __aarch64__ // where no division traps
	if (!b)
		return *(volatile long *)b;
#endif
	return a / b;
}

TRACED long guarded(int kind, long *pointer)
{
	struct Guard {
		~Guard()
		{
			cleanup();
		}
	} guard;
	return kind == 0 ? load(nullptr) : kind == 1 ? divide(1, pointer[0]) : load(pointer);
}
}

int main()
{
	struct sigaction action = {};
	long pair[2] = { 0, 7 }, sum = 0;
	action.sa_handler = on_fault;
	action.sa_flags = SA_NODEFER;
	sigaction(SIGSEGV, &action, nullptr);
	sigaction(SIGFPE, &action, nullptr);
	for (int i = 0; i < 300; i++) {
		try {
			sum += guarded(i % 3, pair);
		} catch (int number) {
			sum += number * 1000;
		}
	}
	printf("%ld %d\n", sum, cleanups);
}
