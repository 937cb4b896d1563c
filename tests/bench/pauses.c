/* Answers "longest" with the longest time, in milliseconds, that its busy thread has stood still.
 */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>

static volatile double longest;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

static void *watch(void *unused)
{
	for (double last = now(), next;; last = next) {
		nanosleep(&(struct timespec){ 0, 100000 }, NULL);
		if ((next = now()) - last > longest)
			longest = next - last;
	}
	return unused;
}

int main(void)
{
	pthread_t thread;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	pthread_create(&thread, NULL, watch, NULL);
	for (char line[64]; fgets(line, sizeof(line), stdin); fflush(stdout))
		printf(strcmp(line, "longest\n") == 0 ? "%.1f\n" : "ok\n", longest);
	return 0;
}
