/*
 * Prints each signal that it gets, as "NUMBER VALUE", and obeys lines on stdin:
 *   calls   makes more calls than a ring holds       group   leaves its process group
 *   close N closes that descriptor                   signal  sends SIGUSR1 to its own group
 * Each is answered with "ok".
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void on_signal(int number, siginfo_t *info, void *context)
{
	(void)context;
	dprintf(STDOUT_FILENO, "%d %d\n", number,
	        info->si_code == SI_QUEUE ? info->si_value.sival_int : 0);
}

void leaf(void)
{
}

int main(int argc, char **argv)
{
	struct sigaction action = { .sa_sigaction = on_signal,
		                    .sa_flags = SA_SIGINFO | SA_RESTART };
	char line[64];

	sigfillset(&action.sa_mask);
	for (int i = 1; i < argc; i++)
		sigaction(atoi(argv[i]), &action, NULL);
	while (fgets(line, sizeof(line), stdin)) {
		for (int i = 0; strcmp(line, "calls\n") == 0 && i < 300000; i++)
			leaf();
		if (strcmp(line, "group\n") == 0)
			setpgid(0, 0);
		if (strcmp(line, "signal\n") == 0)
			kill(0, SIGUSR1);
		if (strncmp(line, "close", 5) == 0)
			close(atoi(line + 5));
		dprintf(STDOUT_FILENO, "ok\n");
	}
	return 0;
}
