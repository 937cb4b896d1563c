/* Calls whose true times are known. The first argument picks a scene. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

enum {
	PLANTED = 765432
};

int handle(int request)
{
	if (request == PLANTED)
		usleep(400000);
	return request + 1;
}

int serve(int first, int end)
{
	for (int request = first; request < end; request++)
		handle(request);
	return end - first;
}

void *worker(void *unused)
{
	serve(500000, 1000000);
	return unused;
}

int descend(int levels)
{
	return levels ? descend(levels - 1) : handle(PLANTED);
}

static ucontext_t outside, fiber;

int travel(int ticket)
{
	swapcontext(&fiber, &outside);
	usleep(20000);
	return ticket + 1;
}

void on_fiber(void)
{
	travel(41);
}

void *resume(void *unused)
{
	swapcontext(&outside, &fiber);
	return unused;
}

int main(int argc, char **argv)
{
	static char stack[1 << 16];
	pthread_t thread;

	if (argc < 2) {
		serve(0, 500000);
		pthread_create(&thread, NULL, worker, NULL);
		return pthread_join(thread, NULL);
	}
	if (strcmp(argv[1], "fiber") != 0)
		return descend(atoi(argv[1])) != PLANTED + 1;

	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	fiber.uc_link = &outside;
	makecontext(&fiber, on_fiber, 0);
	resume(NULL);
	usleep(400000);
	pthread_create(&thread, NULL, resume, NULL);
	return pthread_join(thread, NULL);
}
