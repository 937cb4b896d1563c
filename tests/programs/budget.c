/*
 * Answers each line with "ok". "spin" starts two threads that call hot() without pause, "stop"
 * joins them, and "calls" prints how often hot() has been called.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noipa))

#ifndef TURNS
#define TURNS 8
#endif

static atomic_bool is_spinning;
static atomic_long call_count;

APART unsigned long hot(unsigned long n)
{
	for (int i = 0; i < TURNS; i++)
		n = n * n + 1;
	return n;
}

APART unsigned long wrapper(unsigned long n)
{
	call_count++;
	return hot(n + 1);
}

APART void rare(void)
{
	__asm__("");
}

APART void nap(void)
{
	usleep(100);
	rare();
	__asm__("");
}

APART void *spin(void *unused)
{
	long count = 0;

	for (unsigned long n = 0; is_spinning; count++)
		n = hot(n);
	call_count += count;
	return unused;
}

int main(void)
{
	pthread_t threads[2];
	char line[16];

	while (fgets(line, sizeof(line), stdin)) {
		bool starts = strcmp(line, "spin\n") == 0, stops = strcmp(line, "stop\n") == 0;

		is_spinning = starts || (is_spinning && !stops);
		for (int i = 0; i < 2 && starts; i++)
			pthread_create(&threads[i], NULL, spin, NULL);
		for (int i = 0; i < 2 && stops; i++)
			pthread_join(threads[i], NULL);
		if (strcmp(line, "tail\n") == 0) {
			wrapper(1);
			nap();
		}
		if (strcmp(line, "calls\n") == 0)
			printf("%ld\n", call_count);
		else
			puts("ok");
		fflush(stdout);
	}
}
