// The program replaces itself from a second thread, then through a descriptor, then by syscall().
// flags: -pthread
// calls: stage=4 replace=1 leaf=400
#include "case.h"
#include <fcntl.h>
#include <pthread.h>
#include <sys/syscall.h>

TRACED void stage(int number)
{
	dprintf(1, "%d %u %d\n", number, churn(100), getenv("LD_PRELOAD") != NULL);
}

TRACED void *replace(void *unused)
{
	execl("/proc/self/exe", "prog", "1", NULL);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	stage(argc);
	if (argc == 1) {
		pthread_create(&thread, NULL, replace, NULL);
		pthread_join(thread, NULL);
	} else if (argc == 2) {
		fexecve(open("prog", O_RDONLY | O_CLOEXEC), (char *[]){ *argv, "1", "2", NULL },
		        environ);
	} else if (argc == 3) {
		syscall(SYS_execve, "./prog", (char *[]){ *argv, "1", "2", "3", NULL }, NULL);
	}
	return argc != 4;
}
