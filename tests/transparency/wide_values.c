// Each way of passing and returning a value: the x87 stack, register pairs of both kinds, memory.
// flags: -lm
// calls: extended=30000 rotate=30000 rotate_long=30000 wide=30000 mixed=30000 large=30000
#include "case.h"
#include <complex.h>

struct mixed {
	long whole;
	double part;
};
struct large {
	long cells[5];
};

TRACED long double extended(long double x)
{
	BARRIER();
	return x + 1.0L / 3;
}
TRACED double complex rotate(double complex z)
{
	BARRIER();
	return z * I + 0.25;
}
TRACED long double complex rotate_long(long double complex z)
{
	BARRIER();
	return z * I + 0.5L;
}
TRACED unsigned __int128 wide(unsigned __int128 n)
{
	BARRIER();
	return n * 1000003 + 1;
}
TRACED struct mixed mixed(struct mixed m)
{
	BARRIER();
	return (struct mixed){ m.whole + 3, m.part + 0.5 };
}
TRACED struct large large(struct large l, int i)
{
	BARRIER();
	l.cells[i % 5] += i;
	return l;
}

int main(void)
{
	long double x = 0;
	double complex z = 1 + 2 * I;
	long double complex w = 3 + 4 * I;
	unsigned __int128 n = 1;
	struct mixed m = { 0, 0 };
	struct large l = { { 0 } };
	for (int i = 0; i < 30000; i++) {
		x = extended(x);
		z = rotate(z) + i;
		w = rotate_long(w) + i;
		n = wide(n);
		m = mixed(m);
		l = large(l, i);
	}
	printf("%La %a %a %La %La\n", x, creal(z), cimag(z), creall(w), cimagl(w));
	printf("%lx %lx %ld %a %ld\n", (long)(n >> 64), (long)n, m.whole, m.part, l.cells[4]);
	w = csqrtl(w);
	printf("%La %La\n", creall(w), cimagl(w));
}
