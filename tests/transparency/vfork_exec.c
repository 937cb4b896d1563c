// A vfork child makes traced calls in its parent's memory, then executes this program or fails to.
// calls: launch=6 run_image=6 new_image=3 leaf=90
#include "case.h"
#include <sys/wait.h>

TRACED void run_image(const char *path)
{
	execl(path, path, "again", (char *)NULL);
	_exit(127);
}

TRACED int launch(const char *path)
{
	int status;
	pid_t child = vfork();
	if (child == 0)
		run_image(path);
	CHECK(waitpid(child, &status, 0) == child);
	return status;
}

TRACED int new_image(void)
{
	return churn(10) % 100;
}

int main(int argc, char **argv)
{
	if (argc > 1)
		return new_image();
	for (int i = 0; i < 6; i++) {
		int status = launch(i % 2 ? "./missing" : argv[0]);
		printf("status %#x, %u\n", status, churn(10));
	}
}
