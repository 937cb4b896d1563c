/* hot ROUNDS: tiny functions of unlike weights, with one long wait among them. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define TRACED __attribute__((noipa))

TRACED unsigned light(unsigned x)
{
	return 3 * x + 1;
}

TRACED unsigned heavy(unsigned x)
{
	for (volatile int i = 0; i < 20; i++)
		x = 5 * x + 1;
	return x;
}

TRACED unsigned forward(unsigned x)
{
	return light(x + 1);
}

TRACED void nap(void)
{
	nanosleep(&(struct timespec){ 0, 50000000 }, NULL);
}

int main(int argc, char **argv)
{
	int rounds = argc > 1 ? atoi(argv[1]) : 0;
	unsigned sum = 0;

	for (int i = 0; i < rounds; i++) {
		sum += light(sum) + heavy(sum) + forward(sum);
		if (i == rounds / 2)
			nap();
	}
	printf("%u\n", sum);
}
