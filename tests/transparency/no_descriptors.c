// With no descriptor left, the program starts a thread, forks and executes itself.
// flags: -pthread
// calls: work=4 leaf=400
#include "case.h"
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>

TRACED void *work(void *argument)
{
	dprintf(1, "%u\n", churn(100));
	return argument;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	int opened = 0;
	work(NULL);
	if (argc > 1)
		return 0;
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 16, 16 });
	while (open("/dev/null", O_RDONLY | O_CLOEXEC) >= 0)
		opened++;
	dprintf(1, "%d\n", opened);
	pthread_create(&thread, NULL, work, NULL);
	pthread_join(thread, NULL);
	if (fork() == 0)
		_exit(work(NULL) != NULL);
	wait(NULL);
	execl(*argv, *argv, "again", NULL);
	return 1;
}
