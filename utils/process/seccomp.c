#include "process/seccomp.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/rseq.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "cpu.h"
#include "process/ptrace_stop.h"
#include "process/refusal.h"
#include "protocol/runtime_calls.h"
#include "protocol/seccomp_filter.h"

static bool is_needed(enum call_purpose purpose, const struct seccomp_check *check)
{
	return purpose == FOR_RUNNING || purpose == FOR_ATTACHING ||
	       (purpose == FOR_RECEIVING && check->receives_arena) ||
	       (purpose == FOR_RSEQ && check->is_static);
}

/*
 * Returns the first needed call for which the filter kills. Returns NULL if it allows them all, or
 * merely makes some fail.
 */
static const char *fatal_call(const struct sock_filter *program, size_t length,
                              const struct seccomp_check *check)
{
	for (size_t i = 0; i < RUNTIME_CALL_COUNT; i++) {
		const struct runtime_call *made = &runtime_calls[i];
		struct seccomp_data call = { .nr = made->number, .arch = SECCOMP_ARCHITECTURE };

		memcpy(call.args, made->arguments, sizeof(call.args));
		if (!is_fatal_verdict(run_seccomp_filter(program, length, &call)))
			continue;
		if (is_needed(made->purpose, check))
			return made->name;
		if (made->purpose == FOR_DESCRIBING && check->forbids_describing)
			*check->forbids_describing = true;
	}
	return NULL;
}

static int check_filters(const struct seccomp_check *check, pid_t tid, struct error *error)
{
	static struct sock_filter program[BPF_MAXINSNS];
	struct stopped_thread thread;
	enum outcome outcome =
		tid == check->held_tid ? OUTCOME_DONE : stop_thread(&thread, tid, check->finisher);
	const char *fatal = NULL;
	long length;

	if (outcome != OUTCOME_DONE)
		return outcome == OUTCOME_REFUSED ? fail_ptrace(tid, error) : 0;
	for (long index = 0;
	     !fatal && (length = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, index, program)) > 0;
	     index++)
		fatal = fatal_call(program, (size_t)length, check);

	bool are_all_read = errno == ENOENT;
	if (tid != check->held_tid)
		resume_thread(&thread);
	if (fatal)
		return fail(error,
		            "process %d has a seccomp filter that would kill it when the runtime "
		            "calls %s; "
		            "allow that call (with systemd, in SystemCallFilter=), or start it "
		            "without the filter",
		            check->pid, fatal);
	if (!are_all_read && check->forbids_describing)
		*check->forbids_describing = true;
	if (are_all_read || check->is_forced)
		return 0;
	return fail(error,
	            "process %d has a seccomp filter that might kill it when the runtime makes a "
	            "system call, and only root can read it; "
	            "run tracery as root outside any container, or take the risk with --force",
	            check->pid);
}

int check_seccomp(const struct seccomp_check *check, struct error *error)
{
	AUTO_BUFFER struct buffer status = { 0 };
	pid_list tids = { 0 };
	int result = 0;

	read_proc_file(&status, getpid(), "status");

	/*
	 * If the target has as many filters as we have, they come from a container that we share,
	 * and allow it what they allow us.
	 */
	long own_count = status_number(&status, "Seccomp_filters");
	list_threads(&tids, check->pid);
	FOR_EACH(tid, &tids) {
		long mode = result == 0 && read_proc_file(&status, *tid, "status")
		                    ? status_number(&status, "Seccomp")
		                    : 0;

		if (mode == SECCOMP_MODE_STRICT)
			result = fail(error,
			              "process %d is in seccomp's strict mode, which would kill it "
			              "at the runtime's first system call; start it without that",
			              check->pid);
		else if (mode &&
		         (!own_count || own_count != status_number(&status, "Seccomp_filters")))
			result = check_filters(check, *tid, error);
	}
	free(tids.items);
	return result;
}
