#include "process/exec_hold.h"

#include <sys/syscall.h>
#include <sys/wait.h>

#include "process/inferior_call.h"
#include "process/inject_static.h"

struct hold {
	pid_t tid;
	int channel;
	bool has_execed, is_in_syscall;
	struct user_regs_struct regs; /* at the start of that call */
	uint64_t entry;               /* of a program that has a loader, else 0 */
	long first_word;
};

bool seize_before_exec(pid_t tid)
{
	int wait_status;

	if (seize_for_exec(tid) < 0 || ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) < 0)
		return false;
	while (wait_for_stop(tid, &wait_status)) {
		if (wait_status >> 16 == PTRACE_EVENT_STOP)
			return true;
		pass_stop_on(tid, wait_status, PTRACE_CONT);
		ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
	}
	return false;
}

/*
 * A system call takes the place of the first instruction, since a breakpoint would raise a signal.
 * It is taken out during each other call, so that a constructor's child does not inherit it.
 */
static void set_trap(const struct hold *hold, bool is_set)
{
	if (hold->entry)
		ptrace(PTRACE_POKETEXT, hold->tid, hold->entry,
		       is_set ? SYSCALL_INSTRUCTION : hold->first_word);
}

static void note_exec(struct hold *hold)
{
	hold->has_execed = true;
	hold->entry =
		auxiliary_value(hold->tid, AT_BASE) ? auxiliary_value(hold->tid, AT_ENTRY) : 0;
	hold->first_word = hold->entry ? ptrace(PTRACE_PEEKTEXT, hold->tid, hold->entry, NULL) : 0;
}

static bool is_exec(long number)
{
	return number == SYS_execve || number == SYS_execveat;
}

/* A static program makes only these before its first thread is complete. */
static bool sets_thread_up(long number)
{
	return is_exec(number) || sets_thread_pointer(number) || number == SYS_brk ||
	       number == SYS_mmap || number == SYS_uname || number == SYS_prctl ||
	       number == SYS_set_tid_address || number == SYS_set_robust_list || number == SYS_rseq;
}

/* Runs to the start or the end of a system call. A thread that execs takes its process's id. */
static bool step(struct hold *hold)
{
	int wait_status = 0;

	do {
		siginfo_t info = { 0 };

		pass_stop_on(hold->tid, wait_status, PTRACE_SYSCALL);
		if (waitid(P_ALL, 0, &info, WEXITED | WSTOPPED | WNOWAIT | __WALL) < 0 ||
		    !wait_for_stop(hold->tid = info.si_pid, &wait_status))
			return false;
		if (wait_status >> 16 == PTRACE_EVENT_EXEC)
			note_exec(hold);
	} while (WSTOPSIG(wait_status) != SYSCALL_STOP);
	hold->is_in_syscall = !hold->is_in_syscall;
	return !hold->is_in_syscall || get_registers(hold->tid, &hold->regs);
}

/* The thread has run into the trap, and goes back as if it had not. */
static bool leave_trap(struct hold *hold)
{
	struct user_regs_struct regs = hold->regs;

	set_instruction_pointer(&hold->regs, hold->entry);
	return replace_syscall(hold->tid, &regs, SYS_getpid) && step(hold) &&
	       set_registers(hold->tid, &hold->regs);
}

static bool run_to_start(struct hold *hold)
{
	while (step(hold)) {
		long number = entered_syscall(&hold->regs);

		set_trap(hold, false);
		if (hold->entry &&
		    instruction_pointer_of(&hold->regs) == hold->entry + SYSCALL_INSTRUCTION_SIZE &&
		    hold->is_in_syscall)
			return leave_trap(hold);
		if (hold->is_in_syscall)
			continue;
		if (is_readable(hold->channel, 0) || (!hold->has_execed && is_exec(number)))
			return false;
		if (hold->has_execed && !hold->entry && !sets_thread_up(number))
			return true;
		set_trap(hold, true);
	}
	return false;
}

bool hold_after_exec(struct stopped_thread *thread, pid_t tid, int channel)
{
	struct hold hold = { tid, .channel = channel };

	if (!run_to_start(&hold))
		return false;
	run_to_interruption(hold.tid);
	*thread = (struct stopped_thread){ .tid = hold.tid };
	return get_registers(hold.tid, &thread->regs);
}
