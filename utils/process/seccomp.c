#include "process/seccomp.h"

#include <errno.h>
#include <linux/futex.h>
#include <linux/rseq.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "process/ptrace_stop.h"
#include "process/refusal.h"
#include "process/seccomp_eval.h"

#define CALL(name, ...)                                                                            \
	{                                                                                          \
#name, SYS_##name,                                                                 \
		{                                                                                  \
			__VA_ARGS__                                                                \
		}                                                                                  \
	}
#define ALL_ACCESS (PROT_READ | PROT_WRITE | PROT_EXEC)

/* The system calls that loading the runtime, and the runtime itself, need. */
static const struct needed_call {
	const char *name;
	int number;
	uint64_t arguments[4];
} needed_calls[] = {
	CALL(memfd_create, 0, MFD_CLOEXEC),
	CALL(mmap, 0, 0, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS),
	CALL(mmap, 0, 0, PROT_READ | PROT_WRITE, MAP_SHARED),
	CALL(mmap, 0, 0, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED),
	CALL(mprotect, 0, 0, PROT_READ | PROT_EXEC),
	CALL(mprotect, 0, 0, ALL_ACCESS),
	CALL(mremap, 0, 0, 0, MREMAP_MAYMOVE),
	CALL(munmap, 0),
	CALL(madvise, 0, 0, MADV_WIPEONFORK),
	CALL(madvise, 0, 0, MADV_DONTDUMP),
	CALL(brk, 0),
	CALL(read, 0),
	CALL(newfstatat, 0),
	CALL(fstat, 0),
	CALL(close, 0),
	CALL(getpid, 0),
	CALL(getppid, 0),
	CALL(gettid, 0),
	CALL(prctl, PR_GET_NAME),
	CALL(prctl, PR_GET_TSC),
	CALL(futex, 0, FUTEX_WAIT),
	CALL(futex, 0, FUTEX_WAKE),
	CALL(rt_sigprocmask, 0),
	CALL(sigaltstack, 0),
	CALL(process_vm_readv, 0),
	CALL(restart_syscall, 0),
	CALL(socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC),
	CALL(bind, 0),
	CALL(recvmsg, 0),
	CALL(rseq, 0),
	CALL(rseq, 0, 0, RSEQ_FLAG_UNREGISTER),
};

/* The runtime can do without these. */
static const struct needed_call describing_calls[] = {
	CALL(readlinkat, 0),
	CALL(getsockname, 0),
	CALL(getpeername, 0),
	CALL(getsockopt, 0, SOL_SOCKET, SO_PEERCRED),
};

static bool is_made(const struct needed_call *call, const struct seccomp_check *check)
{
	if (call->number == SYS_socket || call->number == SYS_bind || call->number == SYS_recvmsg)
		return check->receives_arena;
	return call->number != SYS_rseq || check->is_static;
}

static bool is_fatal(const struct sock_filter *program, size_t length,
                     const struct needed_call *needed)
{
	struct seccomp_data call = { .nr = needed->number, .arch = SECCOMP_ARCHITECTURE };

	memcpy(call.args, needed->arguments, sizeof(needed->arguments));

	uint32_t action = run_seccomp_filter(program, length, &call) & SECCOMP_RET_ACTION_FULL;
	return action == SECCOMP_RET_KILL_PROCESS || action == SECCOMP_RET_KILL_THREAD ||
	       action == SECCOMP_RET_TRAP;
}

/*
 * Returns the first needed call for which the filter kills. Returns NULL if it allows them all, or
 * merely makes some fail.
 */
static const char *fatal_call(const struct sock_filter *program, size_t length,
                              const struct seccomp_check *check)
{
	for (size_t i = 0; check->forbids_describing && i < COUNT_OF(describing_calls); i++)
		*check->forbids_describing |= is_fatal(program, length, &describing_calls[i]);
	for (size_t i = 0; i < COUNT_OF(needed_calls); i++)
		if (is_made(&needed_calls[i], check) && is_fatal(program, length, &needed_calls[i]))
			return needed_calls[i].name;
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
