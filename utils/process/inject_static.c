#include "process/inject_static.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "process/inferior_call.h"

int seize_for_exec(pid_t tid)
{
	return (int)ptrace(PTRACE_SEIZE, tid, NULL, PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD);
}

void release_seized(pid_t tid)
{
	int wait_status;

	if (ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0 && wait_for_stop(tid, &wait_status))
		ptrace(PTRACE_DETACH, tid, NULL, signal_of_stop(wait_status));
}

/* Returns its load address, or 0. */
static uint64_t load_runtime(struct inferior *tracee, const struct elf_file *runtime,
                             const char *path)
{
	long descriptor = REMOTE(tracee, SYS_openat, (uint64_t)AT_FDCWD,
	                         inferior_push_text(tracee, path), O_RDONLY);
	uint64_t base = descriptor >= 0 ? inferior_map_runtime(tracee, runtime, descriptor) : 0;

	if (descriptor >= 0)
		REMOTE(tracee, SYS_close, (uint64_t)descriptor);
	return base;
}

/* During the injection, the program's first instruction is replaced by a system call. */
static bool inject(pid_t pid, const struct elf_file *runtime, const char *runtime_path,
                   const char *arena_variable)
{
	struct inferior tracee = { .tid = pid };

	if (!run_to_syscall_stop(pid) || !get_registers(pid, &tracee.start))
		return false;
	tracee.scratch = stack_pointer_of(&tracee.start);

	uint64_t entry = instruction_pointer_of(&tracee.start);
	long first_word = ptrace(PTRACE_PEEKTEXT, pid, entry, NULL);
	if (ptrace(PTRACE_POKETEXT, pid, entry, SYSCALL_INSTRUCTION) < 0)
		return false;

	uint64_t base = load_runtime(&tracee, runtime, runtime_path);
	uint64_t variable = base ? inferior_push_text(&tracee, arena_variable) : 0;
	int cause = errno;
	if (variable)
		prepare_runtime_start(&tracee.start, base + runtime->header.e_entry, tracee.scratch,
		                      variable);
	ptrace(PTRACE_POKETEXT, pid, entry, first_word);
	set_registers(pid, &tracee.start);
	errno = cause;
	return variable != 0;
}

void run_to_exec(pid_t pid)
{
	siginfo_t info;
	int wait_status;

	while (waitid(P_PID, (id_t)pid, &info, WEXITED | WSTOPPED | WNOWAIT | __WALL) == 0 &&
	       info.si_code == CLD_TRAPPED && info.si_status >> 8 != PTRACE_EVENT_EXEC &&
	       wait_for_stop(pid, &wait_status))
		pass_stop_on(pid, wait_status, PTRACE_CONT);
}

int handle_seized_stop(pid_t pid, int wait_status, const char *runtime_path,
                       const char *arena_variable, struct error *error)
{
	if (wait_status >> 16 != PTRACE_EVENT_EXEC) {
		pass_stop_on(pid, wait_status, PTRACE_CONT);
		return 0;
	}

	struct elf_file *runtime = elf_file_open(runtime_path, error);
	int result = !runtime ? -1
	             : inject(pid, runtime, runtime_path, arena_variable)
	                     ? 0
	                     : fail_errno(error, "cannot put the runtime into the static program");
	elf_file_close(runtime);
	ptrace(PTRACE_DETACH, pid, NULL, NULL);
	return result;
}
