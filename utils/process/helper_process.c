#include "process/helper_process.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "process/descriptors.h"

pid_t fork_helper(const int *kept, size_t count)
{
	sigset_t all, before;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);

	pid_t pid = fork();
	if (pid != 0) {
		sigprocmask(SIG_SETMASK, &before, NULL);
		return pid;
	}
	setsid();
	close_all_but(kept, count);
	return 0;
}

enum outcome rehook_in_helper(struct rehook *job, int listener)
{
	struct report {
		struct rehook job;
		enum outcome outcome;
	} *report = mmap(NULL, sizeof(*report), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
	                 -1, 0);

	if (report == MAP_FAILED)
		return OUTCOME_BUSY;
	*report = (struct report){ *job, OUTCOME_BUSY };

	pid_t child = fork_helper(&listener, 1);
	if (child == 0) {
		report->outcome = rehook(&report->job);
		_exit(0);
	}
	if (child > 0)
		waitpid(child, NULL, 0);
	*job = report->job;

	enum outcome outcome = report->outcome;
	munmap(report, sizeof(*report));
	return outcome;
}
