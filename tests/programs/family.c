/*
 * A tree of processes, of which each counts its calls. The first answers lines with "ok":
 *
 *   work      every worker calls job() once
 *   run ...   runs a shell command, and answers with its output
 *   exec      becomes itself anew
 *   fork      a child calls tiny() a million times
 *   stop      stops the churn, and answers with the number of its failures
 *
 * The arguments are the number of workers, of which the last is a grandchild, and "churn" to start
 * children all the time.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static int orders[8][2], replies[2];
static volatile int sink, failures, stops;

APART void tiny(void)
{
	sink++;
}

APART void job(void)
{
	tiny();
	sink++;
}

APART static void serve(int number)
{
	char byte;

	while (read(orders[number][0], &byte, 1) == 1) {
		job();
		sink += (int)write(replies[1], &byte, 1);
	}
	_exit(0);
}

static void start_worker(int number, int count)
{
	if (fork())
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	if (number == count - 2)
		start_worker(count - 1, count);
	serve(number);
}

static void *churn(void *program)
{
	for (int turn = 0; !stops; turn++) {
		char *words[] = { program, "brief", NULL };
		int status = 0;
		pid_t child = 0;

		if (turn % 3 == 0) {
			failures += posix_spawn(&child, program, NULL, NULL, words, environ) != 0;
		} else if ((child = fork()) == 0) {
			usleep(turn % 8 * 500);
			if (turn % 3 == 1)
				execv(program, words);
			_exit(turn % 3 == 1 ? 1 : 7);
		}
		failures += waitpid(child, &status, 0) != child || status != 7 << 8;
	}
	return NULL;
}

int main(int count, char **words)
{
	int workers = atoi(words[1]);
	pthread_t churner = 0;
	char line[256];

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	if (strcmp(words[1], "brief") == 0) {
		job();
		return 7;
	}
	if (strcmp(words[1], "again") == 0)
		dprintf(1, "ok\n");
	sink += pipe(replies);
	for (int i = 0; i < workers; i++)
		sink += pipe(orders[i]);
	for (int i = 0; i < workers - (workers > 1); i++)
		start_worker(i, workers);
	if (count > 2)
		pthread_create(&churner, NULL, churn, words[0]);
	for (; fgets(line, sizeof(line), stdin); fflush(stdout)) {
		if (strcmp(line, "work\n") == 0) {
			job();
			for (int i = 0; i < workers; i++)
				sink += (int)write(orders[i][1], line, 1),
					sink += (int)read(replies[0], line, 1);
		} else if (strncmp(line, "run ", 4) == 0) {
			sink += system(line + 4);
			continue;
		} else if (strcmp(line, "exec\n") == 0) {
			execl("/etc/passwd", "none", NULL);
			execl(words[0], words[0], "again", NULL);
		} else if (strcmp(line, "fork\n") == 0 && fork() == 0) {
			for (int i = 0; i < 1000000; i++)
				tiny();
			_exit(0);
		} else if (strcmp(line, "fork\n") == 0) {
			wait(NULL);
		} else if (strcmp(line, "stop\n") == 0) {
			stops = 1;
			pthread_join(churner, NULL);
			printf("%d\n", failures);
			continue;
		}
		puts("ok");
	}
}
