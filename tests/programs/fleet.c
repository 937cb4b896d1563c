/* One rank of a job: `fleet ROUNDS`. It has threads that wait, recursion, and hot, tiny calls. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static volatile unsigned sink;

static void leaf(unsigned value)
{
	sink += value;
}

static int descend(int depth)
{
	leaf((unsigned)depth);
	return depth ? descend(depth - 1) + 1 : 0;
}

static void work(long rounds)
{
	for (long round = 0; round < rounds; round++)
		descend(3);
}

static void nap(unsigned microseconds)
{
	usleep(microseconds);
}

static void *helper(void *unused)
{
	nap(20000);
	leaf(1);
	return unused;
}

static void only_in_long_runs(void)
{
	leaf(2);
	nap(100);
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? atol(argv[1]) : 1;
	pthread_t thread;

	pthread_create(&thread, NULL, helper, NULL);
	pthread_join(thread, NULL);
	work(rounds);
	if (rounds >= 1000)
		only_in_long_runs();
	return 0;
}
