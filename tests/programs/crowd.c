/*
 * crowd CHORE THREADS WORKERS [ask]: each thread makes many calls, and does a chore between them.
 * Before that, the threads call warm_up() until the recorder has so many workers beside its main
 * thread. At the end the program prints how many there are. With "ask", it first reads the
 * recorder's pid.
 */
#define _GNU_SOURCE
#include <glob.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "tracery.h"

enum {
	STEPS = 40,
	MAX_THREADS = 32,
	STACK_SIZE = 256 << 10
};

static void (*chore)(int thread, int step);
static pthread_barrier_t all_are_warm;
static pid_t recorder;
static int wanted_workers;

int fib(int n)
{
	return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

/* 3,193 calls of fib(). */
void load(void)
{
	fib(16);
}

void leaf(void)
{
}

void do_nothing(int thread, int step)
{
}

void do_more(int thread, int step)
{
	for (int i = 0; i < 3; i++)
		load();
}

void do_fork(int thread, int step)
{
	pid_t child = step % 8 ? -1 : fork();

	if (child == 0) {
		load();
		_exit(0);
	}
	if (child > 0)
		waitpid(child, NULL, 0);
}

void *short_thread(void *unused)
{
	load();
	return unused;
}

void do_thread(int thread, int step)
{
	pthread_t other;

	pthread_create(&other, NULL, short_thread, NULL);
	pthread_join(other, NULL);
}

/* Most steps bring names that are new. */
void do_zones(int thread, int step)
{
	char name[32];

	snprintf(name, sizeof(name), "zone%d", thread / 2 * STEPS + step);
	tracery_begin(name);
	for (int i = 0; i < 50; i++) {
		TRACERY_ZONE("inner");
		leaf();
	}
	name[0] = 'Z';
	tracery_mark(name);
	tracery_counter("step", step);
	tracery_end();
}

void take(int number, const char *text, void (*function)(void))
{
}

void do_values(int thread, int step)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&mutex);
	take(thread * STEPS + step, step % 2 ? "odd" : "even", thread % 2 ? leaf : load);
	pthread_mutex_unlock(&mutex);
}

void jump(jmp_buf target)
{
	longjmp(target, 1);
}

void handler(int number)
{
	leaf();
}

void do_leaps(int thread, int step)
{
	static char stacks[MAX_THREADS][STACK_SIZE];
	jmp_buf target;

	if (!setjmp(target))
		jump(target);
	sigaltstack(&(stack_t){ .ss_sp = stacks[thread], .ss_size = STACK_SIZE }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
	          NULL);
	raise(SIGUSR1);
}

static ucontext_t fiber, *resumer;

void fiber_main(void)
{
	for (;;) {
		leaf();
		swapcontext(&fiber, resumer);
	}
}

/* From the middle on, one fiber goes from thread to thread. */
void do_fiber(int thread, int step)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	ucontext_t here;

	if (step < STEPS / 2)
		return;
	pthread_mutex_lock(&mutex);
	if (!resumer) {
		getcontext(&fiber);
		fiber.uc_stack = (stack_t){ .ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE };
		makecontext(&fiber, fiber_main, 0);
	}
	resumer = &here;
	swapcontext(&here, &fiber);
	pthread_mutex_unlock(&mutex);
}

void do_wait(int thread, int step)
{
	usleep(1);
}

/* Tracing is on already, so no call is lost. */
void do_toggle(int thread, int step)
{
	tracery_on();
}

/* It asks again, since the flight recorder drops the events that find a ring full. */
void do_snapshot(int thread, int step)
{
	while (step == STEPS / 2 && access("tr.data", F_OK) < 0) {
		tracery_snapshot();
		load();
	}
}

__attribute__((no_instrument_function)) static int count_workers(void)
{
	char text[64];
	glob_t names = { 0 };
	int count = 0;

	snprintf(text, sizeof(text), "/proc/%d/task/*/comm", recorder);
	glob(text, 0, NULL, &names);
	for (size_t i = 0; i < names.gl_pathc; i++) {
		FILE *file = fopen(names.gl_pathv[i], "r");

		if (!file)
			continue;
		count += fgets(text, sizeof(text), file) && !strcmp(text, "tracery-worker\n");
		fclose(file);
	}
	globfree(&names);
	return count;
}

void tick(void)
{
}

void warm_up(void)
{
	while (count_workers() < wanted_workers)
		for (int i = 0; i < 50000; i++)
			tick();
	pthread_barrier_wait(&all_are_warm);
}

void steps(int thread)
{
	for (int step = 0; step < STEPS; step++) {
		load();
		chore(thread, step);
	}
}

void *run(void *thread)
{
	warm_up();
	steps((int)(long)thread);
	return NULL;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(int thread, int step);
	} chores[] = { { "nothing", do_nothing },   { "fork", do_fork },
		       { "thread", do_thread },     { "zones", do_zones },
		       { "values", do_values },     { "leaps", do_leaps },
		       { "snapshot", do_snapshot }, { "fiber", do_fiber },
		       { "more", do_more },         { "wait", do_wait },
		       { "toggle", do_toggle } };
	pthread_t threads[MAX_THREADS];
	int count = atoi(argv[2]);

	for (size_t i = 0; i < sizeof(chores) / sizeof(*chores); i++)
		if (!strcmp(argv[1], chores[i].name))
			chore = chores[i].run;
	recorder = getppid();
	if (argc > 4 && (puts("pid?") < 0 || fflush(stdout) || scanf("%d", &recorder) != 1))
		return 1;
	wanted_workers = atoi(argv[3]);
	pthread_barrier_init(&all_are_warm, NULL, count);
	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, run, (void *)i);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	printf("%d\n", count_workers());
	return 0;
}
