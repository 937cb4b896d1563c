// Traced code runs in constructors, atexit handlers and destructors, around an exit from deep down.
// calls: early=1 late=1 at_exit=2 last=1 quit=1 leaf=60
// exit: 3
#include "case.h"

TRACED void at_exit(void)
{
	printf("atexit %u\n", churn(10));
}

__attribute__((constructor(101))) TRACED void early(void)
{
	printf("early %u\n", churn(10));
	atexit(at_exit);
}

__attribute__((constructor)) TRACED void late(void)
{
	printf("late %u\n", churn(10));
}

__attribute__((destructor(101))) TRACED void last(void)
{
	printf("last %u\n", churn(10));
}

TRACED void quit(int code)
{
	printf("quit %u\n", churn(10));
	exit(code);
}

int main(void)
{
	atexit(at_exit);
	quit(3);
}
