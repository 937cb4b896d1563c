// An exception leaves a comparison callback and crosses the C library's own frames.
// calls: compare=150 sort=30 leaf=30
#include "case.h"

static int budget;

TRACED int compare(const void *a, const void *b)
{
	if (--budget == 0)
		throw "out of budget";
	return *static_cast<const int *>(a) - *static_cast<const int *>(b);
}

TRACED void sort()
{
	int values[16];
	for (int i = 0; i < 16; i++)
		values[i] = i * 7 % 16;
	budget = 5;
	qsort(values, 16, sizeof *values, compare);
	puts("not reached");
}

int main()
{
	unsigned sum = 0;
	for (int i = 0; i < 30; i++) {
		try {
			sort();
		} catch (const char *why) {
			sum = leaf(sum + strlen(why));
		}
	}
	printf("%u\n", sum);
}
