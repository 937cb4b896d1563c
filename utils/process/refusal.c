#include "process/refusal.h"

#include "process/proc.h"

int fail_ptrace(pid_t tid, struct error *error)
{
	AUTO_BUFFER struct buffer status = { 0 };
	AUTO_BUFFER struct buffer name = { 0 };

	read_proc_file(&status, tid, "status");

	long tracer = status_number(&status, "TracerPid"), pid = status_number(&status, "Tgid"),
	     user = status_number(&status, "Uid");
	if (tracer && read_proc_file(&name, (pid_t)tracer, "comm"))
		return fail(error,
		            "process %ld is already traced by process %ld (%.*s), and ptrace "
		            "allows only one tracer; detach that one first",
		            pid, tracer, (int)strcspn(buffer_text(&name), "\n"),
		            buffer_text(&name));
	if (user != (long)geteuid() && geteuid() != 0)
		return fail(error,
		            "no permission to ptrace process %ld, which belongs to user %ld; run "
		            "tracery as that user, or as root",
		            pid, user);
	if (yama_scope() && (geteuid() != 0 || yama_scope() > 2))
		return fail(error,
		            "no permission to ptrace process %ld: the sysctl "
		            "kernel.yama.ptrace_scope is %ld; %s",
		            pid, yama_scope(),
		            yama_scope() > 2 ? "only a restart of the machine can lower it"
		                             : "run tracery as root, or set it to 0");
	return fail(error,
	            "no permission to ptrace process %ld: it is not dumpable (as after a change of "
	            "user), or a security policy forbids it; "
	            "run tracery as root, and in a container with CAP_SYS_PTRACE",
	            pid);
}
