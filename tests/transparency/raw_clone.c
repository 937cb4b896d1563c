// Children made by clone() and by syscall(), with their own memory or with ours, and so our TLS.
// calls: child=6 churn=12 leaf=240000
#include "case.h"
#include <linux/sched.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static _Alignas(16) char stack[256 << 10];

TRACED int child(void *argument)
{
	return churn(20000) % 100 + (argument != NULL);
}

static void join(long pid)
{
	int status;
	if (pid == 0)
		_exit(child(NULL));
	churn(20000);
	CHECK(pid > 0 && waitpid(pid, &status, 0) == pid);
	dprintf(1, "%d\n", status);
}

int main(void)
{
	struct clone_args arguments = { .exit_signal = SIGCHLD };
	join(clone(child, stack + sizeof stack, SIGCHLD, NULL));
	join(clone(child, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL));
	join(clone(child, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL));
	join(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
#ifdef SYS_fork
	join(syscall(SYS_fork));
#else
	join(fork());
#endif
	long pid = syscall(SYS_clone3, &arguments, sizeof arguments);
	join(pid < 0 ? fork() : pid);
}
