/* The program that the manual traces. Build it with: cc -pg -g -o shop shop.c */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int weigh(const char *item)
{
	return (int)strlen(item);
}

static double tax(double net)
{
	return net * 1.25;
}

static int order(const char *item, int count)
{
	return (int)tax(weigh(item) * count);
}

static void pack(void)
{
	usleep(1000);
}

int main(void)
{
	int total = order("tea", 2);

	total += order("rice", 3);
	pack();
	printf("total: %d\n", total);
	return 0;
}
