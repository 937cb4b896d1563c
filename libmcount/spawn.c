/*
 * The system calls that make tasks or replace the program, and the few others that concern the
 * runtime. They are caught where libc issues them, because system() and posix_spawn() pass no
 * symbol that could be interposed.
 */
#include <stddef.h> /* the signal.h of an old kernel needs size_t */

#include <linux/prctl.h>
#include <linux/sched.h>
#include <linux/signal.h>

#include "emit.h"
#include "exec.h"
#include "hooks.h"
#include "memory_lock.h"
#include "peek.h"
#include "protocol/syscalls.h"
#include "rseq.h"
#include "sandbox.h"
#include "waits.h"

enum {
	GUESSED_STACK_SIZE = 1 << 20
};

/* Returns false if it is not a call that makes a task. */
static bool decode_clone(struct registers *regs, struct clone_request *clone)
{
	uint64_t flags;

	if (clone_flags_of_fork(syscall_number(regs), &flags)) {
		clone->flags = flags;
		return true;
	}
	switch (syscall_number(regs)) {
	case SYS_clone:
		clone->flags = syscall_argument(regs, 0);
		clone->tls = syscall_argument(regs, CLONE_TLS_ARGUMENT);
		if (syscall_argument(regs, 1)) {
			clone->stack_size = GUESSED_STACK_SIZE;
			clone->stack = syscall_argument(regs, 1) - clone->stack_size;
		}
		return true;
	case SYSCALL_CLONE3:
		/* Programs probe for this call with a null pointer. */
		if (!syscall_argument(regs, 0) || syscall_argument(regs, 1) < sizeof(*clone))
			return false;
		memcpy(clone, (void *)syscall_argument(regs, 0), sizeof(*clone));
		return true;
	default:
		return false;
	}
}

/* Only here is it known where the new thread's stack is. */
static void introduce_thread(const struct clone_request *clone)
{
	const uint64_t pthread_flags =
		CLONE_VM | CLONE_THREAD | CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID;
	struct thread *child = (struct thread *)(clone->tls + (uintptr_t)thread_offset);

	if ((clone->flags & pthread_flags) != pthread_flags)
		return;
	/* In a static program this is not TLS, so a reused stack still has its last thread's state.
	 */
	*child = (struct thread){ .sandbox = this_thread()->sandbox };
	child->stack_low = clone->stack;
	child->stack_high = clone->stack + clone->stack_size;
	child->parent_tid = (int32_t)SYSCALL(SYS_gettid);
}

static void before_clone(const struct clone_request *clone)
{
	struct thread *thread = this_thread();
	uint32_t token = clone->stack ? 0 : new_token();

	if (token)
		emit_note(NOTE_FORK, token);

	uint64_t mask = block_signals();
	const struct producer *producer = current_producer();
	thread->fork_token = token;
	thread->fork_ring = producer ? producer->index : 0;
	thread->clone_flags = clone->flags;
	if (clone->flags & CLONE_VM)
		thread_add_guest(thread);
	/* Where no page is wiped, only the slow path can tell the child from its parent. */
	close_quick_paths(thread);
	restore_signals(mask);
}

/* Only the kernel reads the program's pointers, and no other call is made that a filter may forbid.
 */
static long change_signal_stack(struct registers *regs)
{
	long result =
		SYSCALL(SYS_sigaltstack, syscall_argument(regs, 0), syscall_argument(regs, 1));
	stack_t stack = { 0 };

	if (result == 0 && SYSCALL(SYS_sigaltstack, 0, &stack) == 0)
		order_only_below((uintptr_t)stack.ss_sp);
	return result;
}

static void finish_syscall(struct registers *regs, long result)
{
	*syscall_result_register(regs) = (uint64_t)result;
	set_syscall_verdict(regs, SYSCALL_DONE);
}

void hook_before_syscall(struct registers *regs)
{
	uint64_t number = syscall_number(regs);
	struct clone_request clone = { 0 };
	int option = (int)syscall_argument(regs, 0);
	long result = 0;

	set_syscall_verdict(regs, SYSCALL_IN_PLACE);
	if (number == SYS_rseq)
		rseq_give_way();
	if (!session.active)
		return;
	this_thread()->system_call.sp = 0;
	if (number == SYS_execve || number == SYS_execveat) {
		if (recorder_is_alive() && sandbox_passes(regs) && exec_with_runtime(regs, &result))
			finish_syscall(regs, result);
	} else if (number == SYS_mlockall) {
		if (sandbox_passes(regs))
			finish_syscall(regs, lock_all_memory(option));
	} else if (number == SYS_prctl && option == PR_SET_TSC) {
		if ((int)syscall_argument(regs, 1) == PR_TSC_SIGSEGV)
			threads_avoid_counter();
	} else if (number == SYS_seccomp || (number == SYS_prctl && option == PR_SET_SECCOMP)) {
		rseq_register_no_more();
		if (sandbox_expect(regs))
			set_syscall_verdict(regs, SYSCALL_WATCHED);
	} else if (number == SYS_sigaltstack) {
		if (session.settings.ordering && syscall_argument(regs, 0) && sandbox_passes(regs))
			finish_syscall(regs, change_signal_stack(regs));
	} else if (decode_clone(regs, &clone)) {
		if ((clone.flags & (CLONE_VM | CLONE_VFORK)) == CLONE_VM)
			peek_expect_threads();
		if (clone.flags & CLONE_SETTLS) {
			rseq_settle();
			introduce_thread(&clone);
			return;
		}
		before_clone(&clone);
		set_syscall_verdict(regs, SYSCALL_WATCHED);
	} else {
		hook_before_wait(regs, false);
	}
}

static void after_clone_in_parent(struct thread *thread, long child)
{
	if ((thread->clone_flags & CLONE_VM) &&
	    (child < 0 || (thread->clone_flags & CLONE_VFORK))) {
		thread_remove_guest(thread, (int)child);
		unmap_memory(thread->exec_memory, thread->exec_memory_size);
		thread->exec_memory = NULL;
	}
	if (child < 0 && thread->fork_token)
		emit_note(NOTE_FORK_FAILED, thread->fork_token);
	thread->fork_token = 0;
}

void hook_after_syscall(struct registers *regs)
{
	long result = (long)*syscall_result_register(regs);

	if (this_thread()->seccomp_mode) {
		sandbox_conclude(result);
		return;
	}

	uint64_t mask = block_signals();
	if (result == 0)
		current_producer();
	else
		after_clone_in_parent(this_thread(), result);
	restore_signals(mask);
}
