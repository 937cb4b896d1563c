/*
 * A service to attach to. It answers each line on stdin with "ok", as long as nothing has gone
 * wrong in any of its threads. Its argument lists the threads to start, a letter for each.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

/* The first answer comes only when each thread is in its job, and has its descriptors. */
static sem_t has_begun;

static void check(int holds, const char *what)
{
	if (!holds) {
		printf("wrong: %s\n", what);
		fflush(stdout);
		_exit(1);
	}
}

KEPT long tiny(long n)
{
	return n + 1;
}
KEPT long mix(long a, long b)
{
	return tiny(a) * 3 + tiny(b);
}
KEPT double halve(double x)
{
	return x / 2;
}

KEPT void *spin(void *unused)
{
	sem_post(&has_begun);
	for (long i = 0;; i++) {
		errno = 77;
		check(mix(i, 2) == 3 * i + 6 && halve(i * 2.0) == i && errno == 77, "a result");
		if (i % 4096 == 0)
			usleep(200);
	}
	return unused;
}

/* Its loop lies within the bytes that a patch replaces. */
KEPT void await_flag(volatile int *flag)
{
	while (!*flag)
		continue;
}

static volatile int is_released;

KEPT void *wait_in_head(void *unused)
{
	sem_post(&has_begun);
	await_flag(&is_released);
	puts("released");
	fflush(stdout);
	return unused;
}

KEPT void *wait_for_events(void *unused)
{
	int events = epoll_create1(0);

	sem_post(&has_begun);
	epoll_wait(events, &(struct epoll_event){ 0 }, 1, -1);
	check(0, "epoll_wait came back");
	return unused;
}

KEPT void *wait_for_data(void *unused)
{
	int ends[2];

	socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ 1000, 0 },
	           sizeof(struct timeval));
	sem_post(&has_begun);
	check(recv(ends[0], &(char){ 0 }, 1, 0) > 1, "recv came back");
	return unused;
}

KEPT void *doze(void *unused)
{
	sem_post(&has_begun);
	for (;;)
		check(usleep(3000) == 0, "a sleep was cut short");
	return unused;
}

KEPT void *allocate(void *unused)
{
	sem_post(&has_begun);
	for (size_t i = 0;; i++) {
		void *volatile block = malloc(2000 + i % 5000);

		free(block);
		if (i % 20000 == 0)
			usleep(100);
	}
	return unused;
}

KEPT void *load(void *unused)
{
	sem_post(&has_begun);
	for (;;) {
		void *library = dlopen("libm.so.6", RTLD_NOW);

		check(library && dlclose(library) == 0, "dlopen");
		usleep(100);
	}
	return unused;
}

KEPT void on_timer(int number)
{
	check(tiny(number) == number + 1, "a result in a handler");
	usleep(150);
}

KEPT void *get_signals(void *unused)
{
	sigset_t alarms;

	sigemptyset(&alarms);
	sigaddset(&alarms, SIGALRM);
	signal(SIGALRM, on_timer);
	pthread_sigmask(SIG_UNBLOCK, &alarms, NULL);
	ualarm(500, 500);
	return spin(unused);
}

KEPT void *brief(void *unused)
{
	check(mix(1, 1) == 8, "a result in a new thread");
	return unused;
}

KEPT void *start_tasks(void *unused)
{
	sem_post(&has_begun);
	for (pthread_t thread;; usleep(500)) {
		int status = 1;

		check(pthread_create(&thread, NULL, brief, NULL) == 0 &&
		              pthread_join(thread, NULL) == 0,
		      "a thread");

		pid_t child = fork();
		if (child == 0)
			_exit(mix(1, 1) != 8);
		check(waitpid(child, &status, 0) == child && status == 0, "a child");
	}
	return unused;
}

KEPT void leaf(void)
{
	__asm__("");
}

KEPT void branch(void)
{
	leaf();
	__asm__("");
}

KEPT long handle(const char *request)
{
	is_released |= strcmp(request, "release\n") == 0;
	if (strcmp(request, "wait\n") == 0 && puts("waiting") && fflush(stdout) == 0)
		while (getchar() != '\n')
			continue;
	branch();
	return mix(strlen(request), 0);
}

KEPT void serve(void)
{
	for (char line[64]; fgets(line, sizeof(line), stdin); fflush(stdout)) {
		check(handle(line) == 3 * (long)strlen(line) + 4, "an answer");
		puts("ok");
	}
	check(feof(stdin), "a read failed");
}

int main(int argc, char **argv)
{
	static void *(*const jobs[128])(void *) = {
		['s'] = spin,          ['h'] = wait_in_head, ['e'] = wait_for_events,
		['r'] = wait_for_data, ['d'] = doze,         ['a'] = allocate,
		['l'] = load,          ['g'] = get_signals,  ['t'] = start_tasks,
	};
	sigset_t alarms;
	pthread_t thread;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	sigemptyset(&alarms);
	sigaddset(&alarms, SIGALRM);
	pthread_sigmask(SIG_BLOCK, &alarms, NULL);
	sem_init(&has_begun, 0, 0);
	for (const char *letter = argc > 1 ? argv[1] : ""; *letter; letter++) {
		pthread_create(&thread, NULL, jobs[*letter & 127], NULL);
		sem_wait(&has_begun);
	}
	serve();
	_exit(0);
}
