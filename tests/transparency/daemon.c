// A double fork with setsid and chdir: the daemon works once its parent is gone, then reports back.
// calls: serve=1 leaf=510
#include "case.h"
#include <sys/wait.h>

TRACED void serve(int channel)
{
	unsigned answer = churn(500);
	CHECK(write(channel, &answer, sizeof answer) == sizeof answer);
}

TRACED void daemonize(void)
{
	pid_t parent = getpid();
	CHECK(setsid() == parent);
	if (fork() != 0)
		_exit(0);
	CHECK(chdir("/") == 0);
	while (getppid() == parent)
		usleep(1000);
}

int main(void)
{
	int channel[2];
	unsigned answer;
	CHECK(pipe(channel) == 0);
	if (fork() == 0) {
		daemonize();
		serve(channel[1]);
		_exit(0);
	}
	close(channel[1]);
	wait(NULL);
	CHECK(read(channel[0], &answer, sizeof answer) == sizeof answer);
	printf("%u %u\n", answer, churn(10));
}
