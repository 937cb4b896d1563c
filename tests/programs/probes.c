/* SDT probes in awkward places. It prints a sum that depends on the flags and the red zone. */
#define _SDT_HAS_SEMAPHORES 1
#include <stdio.h>
#include <sys/sdt.h>

#define APART __attribute__((noinline))
#define SEMAPHORE(name)                                                                            \
	__attribute__((section(".probes"), used)) volatile unsigned short shop_##name##_semaphore

SEMAPHORE(first);
SEMAPHORE(kinds);
SEMAPHORE(guarded);
SEMAPHORE(loop);
SEMAPHORE(twin);
SEMAPHORE(rare);
SEMAPHORE(last);

int stock = -7;
short table[4] = { 10, 20, 30, 40 };

APART void first(int number)
{
	STAP_PROBE1(shop, first, number);
}

APART void kinds(const char *text, int index, double real)
{
	signed char small = (signed char)-index;

	STAP_PROBE7(shop, kinds, text, small, stock, table[index], real, 5, 1UL << 40);
}

APART int guarded(int number)
{
	if (shop_guarded_semaphore)
		STAP_PROBE1(shop, guarded, number);
	return shop_guarded_semaphore;
}

APART int loop(int count)
{
	volatile int in_red_zone[4] = { 1, 2, 3, 4 };
	int sum = 0;

	for (int i = 0; i < count; i++) {
		sum += in_red_zone[i % 4];
		STAP_PROBE1(shop, loop, i);
		STAP_PROBE(shop, twin);
		if (__builtin_expect(sum == 3, 0))
			STAP_PROBE(shop, rare);
	}
	return sum;
}

int main(int argc, char **argv)
{
	(void)argv;
	first(argc);
	kinds("a \"b\"", argc + 1, 2.5);
	printf("%d %d\n", loop(argc + 2), guarded(argc + 8));
	STAP_PROBE(shop, last);
	return 0;
}
