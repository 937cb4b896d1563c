/* The program's side of test_faults.py and test_scale.py. The first argument says what it does. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_barrier_t everyone;

unsigned leaf(unsigned x)
{
	return x * 1103515245U + 12345U;
}

unsigned churn(long count)
{
	unsigned x = 0;

	while (count-- > 0)
		x = leaf(x);
	return x;
}

void *worker(void *count)
{
	pthread_barrier_wait(&everyone);
	churn((long)count);
	pthread_barrier_wait(&everyone);
	return NULL;
}

static void run_threads(long rounds, long together, long calls)
{
	pthread_t threads[together];

	pthread_barrier_init(&everyone, NULL, (unsigned)together);
	while (rounds-- > 0) {
		for (long i = 0; i < together; i++)
			pthread_create(&threads[i], NULL, worker, (void *)calls);
		for (long i = 0; i < together; i++)
			pthread_join(threads[i], NULL);
	}
}

/* Overwrites words, or runs of bytes, of the shared mappings; mostly near their starts. */
static void scribble(long spots, long length)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];

	while (fgets(line, sizeof(line), maps)) {
		unsigned char *start, *end;

		if (!strstr(line, "rw-s") || sscanf(line, "%p-%p", &start, &end) != 2)
			continue;
		for (long spot = 0; spot < spots; spot++) {
			long at = spot && length > 8 ? random() % (end - start) : 0;

			if (length <= 8)
				at = random() % (spot % 2 ? 512 : end - start);
			for (long i = at; i < at + length && i < end - start; i++)
				start[i] = (unsigned char)random();
		}
	}
	fclose(maps);
}

int main(int argc, char **argv)
{
	long numbers[3] = { 0 };

	for (int i = 2; i < argc && i < 5; i++)
		numbers[i - 2] = atol(argv[i]);
	if (strcmp(argv[1], "churn") == 0) {
		churn(numbers[0]);
	} else if (strcmp(argv[1], "raise") == 0) {
		churn(numbers[0]);
		raise((int)numbers[1]);
	} else if (strcmp(argv[1], "pause") == 0) {
		churn(numbers[0]);
		dprintf(1, "%d\n", getpid());
		getchar();
		churn(numbers[0]);
		run_threads(1, 2, 10);
		if (system("true") != 0)
			return 1;
	} else if (strcmp(argv[1], "threads") == 0) {
		run_threads(numbers[0], numbers[1], numbers[2]);
	} else if (strcmp(argv[1], "scribble") == 0) {
		srandom((unsigned)numbers[0]);
		for (int round = 0; round < 3; round++) {
			churn(50000);
			scribble(numbers[1], numbers[2]);
			churn(50000);
			run_threads(1, 2, 1000);
			if (system("true") != 0)
				return 1;
		}
	}
	puts("done");
}
