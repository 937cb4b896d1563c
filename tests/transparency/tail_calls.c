// Functions end by jumping to one another, directly, through a pointer and into the C library, so
// that many calls share one return address.
// calls: ping=1010 pong=1000 parse=10 a64l=10
#include "case.h"

unsigned long ping(unsigned left, unsigned long value);
static unsigned long (*volatile indirect)(unsigned, unsigned long) = ping;

TRACED unsigned long parse(unsigned long value)
{
	return a64l(&"Tracer"[value % 6]);
}

TRACED unsigned long pong(unsigned left, unsigned long value)
{
	return indirect(left - 1, value * 1000003);
}

TRACED unsigned long ping(unsigned left, unsigned long value)
{
	return left ? pong(left, value + left) : parse(value);
}

int main(void)
{
	for (int i = 0; i < 10; i++)
		printf("%lu\n", ping(100, i));
}
