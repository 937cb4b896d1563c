/* One small scene for each test of test_shapes.py, chosen by the first argument. */
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define UNTRACED __attribute__((no_instrument_function))

enum {
	LONG_PAUSE = 300000,
	STACK_SIZE = 64 << 10
};

static jmp_buf landing;
static ucontext_t scheduler, contexts[2];
static char stacks[2][STACK_SIZE];

void leaf(void)
{
}

void jumper(void)
{
	longjmp(landing, 1);
}

void middle(void (*inner)(void))
{
	inner();
}

void jump(void)
{
	if (!setjmp(landing))
		middle(jumper);
	usleep(LONG_PAUSE);
	leaf();
}

void yield(int index)
{
	swapcontext(&contexts[index], &scheduler);
}

void fiber(int index)
{
	leaf();
	yield(index);
	leaf();
}

UNTRACED static void prepare_fiber(int index, char *stack)
{
	getcontext(&contexts[index]);
	contexts[index].uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE };
	contexts[index].uc_link = &scheduler;
	makecontext(&contexts[index], (void (*)(void))fiber, 1, index);
}

void resume(int index)
{
	swapcontext(&scheduler, &contexts[index]);
}

void suspend(void)
{
	prepare_fiber(0, stacks[0]);
	resume(0);
	usleep(LONG_PAUSE);
	resume(0);
}

void copy(void)
{
	static char saved[2][STACK_SIZE];

	for (int turn = 0; turn < 4; turn++) {
		memcpy(stacks[0], saved[turn % 2], STACK_SIZE);
		if (turn < 2)
			prepare_fiber(turn, stacks[0]);
		resume(turn % 2);
		memcpy(saved[turn % 2], stacks[0], STACK_SIZE);
	}
}

void quit(void)
{
	exit(0);
}

void never_return(void)
{
	prepare_fiber(0, stacks[0]);
	resume(0);
	middle(quit);
}

void fault(void)
{
	*(volatile int *)8 = 0;
}

void crash(void)
{
	leaf();
	middle(fault);
}

void exit_thread(void)
{
	pthread_exit(NULL);
}

void *worker(void *unused)
{
	middle(exit_thread);
	return unused;
}

void thread(void)
{
	pthread_t id;

	pthread_create(&id, NULL, worker, NULL);
	pthread_join(id, NULL);
}

void replace(void)
{
	execl("/proc/self/exe", "shapes", "leaf", NULL);
}

void spawn(void)
{
	if (fork() == 0)
		middle(replace);
	wait(NULL);
}

UNTRACED int main(int argc, char **argv)
{
#define SCENE(name)                                                                                \
	if (argc > 1 && strcmp(argv[1], #name) == 0)                                               \
	name()
	SCENE(leaf);
	SCENE(jump);
	SCENE(suspend);
	SCENE(copy);
	SCENE(never_return);
	SCENE(crash);
	SCENE(thread);
	SCENE(spawn);
}
