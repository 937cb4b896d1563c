/*
 * For record --lines. A comment at the end of a line says how often it runs in one round, and after
 * a colon how often each of its branch's ways is taken, from the rarest up.
 *
 * With a number, so many threads each do ROUNDS rounds, and then a forked child does the same.
 * With "serve", it does a round for each line of input, while a thread spins in spin().
 */
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

enum {
	ROUNDS = 500
};

static __thread volatile long sum;
static volatile int hundred = 100, is_over;
static volatile long spins;

KEPT void add(long value)
{
	sum += value;
}

KEPT void choose(int number)
{
	if (number % 10 < 3) /* 100: 30 70 */
		add(1);      /* 30 */
	if (number > 1000)   /* 100: 0 100 */
		abort();     /* 0 */
	sum++;               /* 100 */
}

KEPT void dispatch(int number)
{
	switch (number % 32) {
	case 0:
		add(3); /* 4 */
		__attribute__((fallthrough));
	case 1:
		sum ^= 5; /* 8 */
		break;
	case 4:
		sum *= 3; /* 3 */
		break;
	case 5:
		sum -= 7; /* 3 */
		break;
	case 6:
		sum <<= 1; /* 3 */
		break;
	case 7:
		sum |= 64; /* 3 */
		break;
	default:
		sum += 9; /* 80 */
	}
}

KEPT void leave_if(int must, jmp_buf back)
{
	if (must)                 /* 100: 25 75 */
		longjmp(back, 1); /* 25 */
}

KEPT void jump_out(int number)
{
	jmp_buf back;

	if (setjmp(back))
		return;
	leave_if(number % 4 == 0, back); /* 100 */
	sum += 2;                        /* 75 */
}

KEPT void one_round(void)
{
	for (int i = 0; i < hundred; i++) {
		choose(i); /* 100 */
		dispatch(i);
		jump_out(i);
	}
}

KEPT void *many_rounds(void *unused)
{
	for (int i = 0; i < ROUNDS; i++)
		one_round();
	return unused;
}

KEPT void *spin(void *unused)
{
	while (!is_over)
		if (++spins < 0)
			abort();
	return unused;
}

static int serve(void)
{
	pthread_t spinner;
	char line[64];

	pthread_create(&spinner, NULL, spin, NULL);
	while (fgets(line, sizeof(line), stdin)) {
		one_round();
		for (long before = spins; spins - before < 2;)
			usleep(100);
		puts("ok");
		fflush(stdout);
	}
	is_over = 1;
	return pthread_join(spinner, NULL);
}

int main(int argc, char **argv)
{
	pthread_t threads[16];

	if (argc < 2) {
		one_round();
		printf("%ld\n", sum);
		return 0;
	}
	if (strcmp(argv[1], "serve") == 0)
		return serve();
	for (int i = 0; i < atoi(argv[1]); i++)
		pthread_create(&threads[i], NULL, many_rounds, NULL);
	if (fork() == 0)
		_exit(many_rounds(NULL) != NULL);
	for (int i = 0; i < atoi(argv[1]); i++)
		pthread_join(threads[i], NULL);
	wait(NULL);
	return 0;
}
