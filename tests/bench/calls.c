/* Nothing but calls: `calls N THREADS` runs fib(N) on each thread.
 * Built with -DFLOOR, each call also reads the cycle counter twice and does
 * nothing else: the least that a tracer with exact timestamps can cost.
 * Built with -DZONES, each call is a zone of tracery.h. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef ZONES
#include "../../include/tracery.h"
#else
#define TRACERY_ZONE(name)
#endif

#if !defined(FLOOR)
#define READ_CLOCK()
#elif defined(__x86_64__)
#define READ_CLOCK() __asm__ volatile("rdtsc" ::: "rax", "rdx")
#else
#define READ_CLOCK() __asm__ volatile("mrs x9, cntvct_el0" ::: "x9")
#endif

enum {
	MAX_THREADS = 64
};

__attribute__((noinline)) long fib(int n)
{
	TRACERY_ZONE("fib");
	long sum = n;

	READ_CLOCK();
	if (n >= 2)
		sum = fib(n - 1) + fib(n - 2);
	READ_CLOCK();
	__asm__ volatile("" : "+r"(sum)); /* keeps both calls real calls */
	return sum;
}

static void *worker(void *n)
{
	return (void *)fib(*(int *)n);
}

int main(int argc, char **argv)
{
	pthread_t threads[MAX_THREADS];
	int n = argc > 1 ? atoi(argv[1]) : 1;
	int count = argc > 2 ? atoi(argv[2]) : 1;

	if (count > MAX_THREADS)
		return 2;
	for (int i = 1; i < count; i++)
		pthread_create(&threads[i], NULL, worker, &n);
	printf("%ld\n", fib(n));
	for (int i = 1; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
