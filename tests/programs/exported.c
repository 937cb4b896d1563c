/* One scene for the tests of the exports, chosen by the first argument. The second is its size. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum {
	THREAD_COUNT = 3,
	FIBER_COUNT = 3,
	STACK_SIZE = 64 << 10
};

static int size;
static ucontext_t scheduler, contexts[FIBER_COUNT];
static char stacks[FIBER_COUNT][STACK_SIZE];

int spin(int rounds)
{
	for (volatile int round = 0; round < rounds; round++)
		continue;
	return rounds;
}

int fib(int n)
{
	return n < 2 ? spin(n * 100) : fib(n - 1) + fib(n - 2);
}

void *work(void *unused)
{
	usleep(1000);
	fib(size);
	return unused;
}

void threads(void)
{
	pthread_t ids[THREAD_COUNT];

	for (int i = 0; i < THREAD_COUNT; i++)
		pthread_create(&ids[i], NULL, work, NULL);
	for (int i = 0; i < THREAD_COUNT; i++)
		pthread_join(ids[i], NULL);
}

void forks(void)
{
	if (fork() == 0) {
		fib(size);
		execl("/proc/self/exe", "exported", "deep", "3", NULL);
	}
	if (fork() == 0) {
		fib(size);
		return;
	}
	while (wait(NULL) > 0)
		continue;
}

void yield(int index)
{
	swapcontext(&contexts[index], &scheduler);
}

/* The last fiber never ends. */
void fiber(int index)
{
	for (int turn = 0; turn < size - 1 || index == FIBER_COUNT - 1; turn++) {
		fib(3);
		yield(index);
	}
}

void *give_turns(void *unused)
{
	for (int index = 0; index < FIBER_COUNT; index++)
		swapcontext(&scheduler, &contexts[index]);
	return unused;
}

/* Their second turn is on another thread. */
void fibers(void)
{
	pthread_t id;

	for (int index = 0; index < FIBER_COUNT; index++) {
		getcontext(&contexts[index]);
		contexts[index].uc_stack =
			(stack_t){ .ss_sp = stacks[index], .ss_size = STACK_SIZE };
		contexts[index].uc_link = &scheduler;
		makecontext(&contexts[index], (void (*)(void))fiber, 1, index);
	}
	give_turns(NULL);
	pthread_create(&id, NULL, give_turns, NULL);
	pthread_join(id, NULL);
	for (int turn = 2; turn < size; turn++)
		give_turns(NULL);
}

int descend(int levels)
{
	return levels ? descend(levels - 1) + 1 : spin(100000);
}

void deep(void)
{
	descend(size);
}

int main(int argc, char **argv)
{
#define SCENE(name)                                                                                \
	if (argc == 3 && strcmp(argv[1], #name) == 0)                                              \
	size = atoi(argv[2]), name()
	SCENE(threads);
	SCENE(forks);
	SCENE(fibers);
	SCENE(deep);
}
