/* A fixed tree of calls, with arguments of each plain kind, for trying filters on. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int wash(int count)
{
	return count + 1;
}

int chop(const char *food, char how)
{
	return (int)strlen(food) + wash(how);
}

double heat(double degrees, float share)
{
	return degrees * share;
}

long stir(long turns)
{
	return turns ? stir(turns - 1) + wash(0) : -5;
}

void simmer(void)
{
	usleep(3000);
}

const char *cook(const char *food, int portions)
{
	chop(food, 'x');
	heat(180.5, 0.5F);
	if (portions > 2)
		simmer();
	stir(2);
	return food;
}

long plate(int a, short b, long c, unsigned d, int (*e)(int), void *f, long g, long h)
{
	return e(a) + b + c + d + !f + g + h;
}

void serve(void)
{
	plate(-1, -2, 3000000, 40, wash, NULL, 7, 8);
	chop("bread\n", 'y');
}

int main(int argc, char **argv)
{
	cook("rice", 2);
	cook("soup", 3);
	serve();
	return argc > 1 ? atoi(argv[1]) : 0;
}
