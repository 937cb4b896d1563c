/*
 * Spends equal times on the CPU in itself and in three libraries. Built with -DLIBRARY=NAME, it is
 * one of those. Its argument says where that happens: in "main", a "thread", a "child", or after
 * each "line" of input.
 */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static inline __attribute__((always_inline)) long cpu_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline __attribute__((always_inline)) void spin(void)
{
	for (long end = cpu_time() + 60000000; cpu_time() < end;)
		for (volatile int i = 0; i < 100000; i++)
			continue;
}

void *direct(void *), *pointed(void *), *nested(void *);

#ifdef LIBRARY
void *LIBRARY(void *unused)
{
	spin();
#ifdef CALLS_NESTED
	nested(unused);
#endif
	return unused;
}
#else
/* No call through this can be told from any other indirect call. */
void *(*volatile pointer)(void *) = pointed;

void own_work(void)
{
	spin();
}

void work(void)
{
	own_work();
	direct(NULL);
	pointer(NULL);
}

int main(int argc, char **argv)
{
	const char *where = argv[argc - 1];
	pthread_t thread;
	char line[16];

	if (strcmp(where, "thread") == 0) {
		pthread_create(&thread, NULL, pointer, NULL);
		own_work();
		direct(NULL);
		pthread_join(thread, NULL);
	} else if (strcmp(where, "line") == 0) {
		while (fgets(line, sizeof(line), stdin)) {
			work();
			puts("ok");
			fflush(stdout);
		}
	} else if (strcmp(where, "child") == 0 && fork()) {
		wait(NULL);
	} else {
		work();
	}
	return 0;
}
#endif
