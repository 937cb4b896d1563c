/*
 * "threads N" has N threads alive at once. With "late N", the main thread works meanwhile, after a
 * long quiet time. "deep N" nests N calls.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CALLED __attribute__((noipa))

static pthread_barrier_t all_alive;

CALLED void leaf(void)
{
}

CALLED void *deep(void *depth)
{
	return depth ? (char *)deep((char *)depth - 1) + 1 : NULL;
}

CALLED void *meet(void *unused)
{
	pthread_barrier_wait(&all_alive);
	return unused;
}

/* It fills its ring many times, and asks the recorder for a plan. */
CALLED void work_late(void)
{
	usleep(300000);
	for (int i = 0; i < 1000000; i++)
		leaf();
	if (!dlopen("libm.so.6", RTLD_NOW))
		exit(1);
}

int main(int argc, char **argv)
{
	long n = atol(argv[argc - 1]), is_deep = strcmp(argv[1], "deep") == 0;
	long count = is_deep ? 1 : n;
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, (128 << 10) + is_deep * n * 64);
	pthread_barrier_init(&all_alive, NULL, count + !is_deep);
	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], &attributes, is_deep ? deep : meet, (void *)n))
			return 1;
	if (strcmp(argv[1], "late") == 0)
		work_late();
	if (!is_deep)
		pthread_barrier_wait(&all_alive);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
