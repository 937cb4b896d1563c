/* One rank of a parallel job. The cells are divided unevenly: rank 2 gets more than the others. */
#include <stdlib.h>
#include <unistd.h>

static double relax(double value)
{
	for (int round = 0; round < 20000; round++)
		value = (value + 2 / value) / 2;
	return value;
}

static double solve(int cells)
{
	double sum = 0;

	for (int cell = 1; cell <= cells; cell++)
		sum += relax(cell);
	return sum;
}

static void exchange(void)
{
	usleep(1000);
}

int main(void)
{
	const char *text = getenv("RANK");
	int rank = text ? atoi(text) : 0;
	double sum = 0;

	for (int step = 0; step < 3; step++) {
		sum += solve(rank == 2 ? 40 : 10);
		exchange();
	}
	return sum > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
