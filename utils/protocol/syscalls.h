/* The system calls that the runtime watches, and those that the oldest kernel headers lack. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

/* Since Linux 5.1, a new call has one number on all CPUs. */
enum {
	SYSCALL_IO_URING_ENTER = 426,
	SYSCALL_PIDFD_OPEN = 434,
	SYSCALL_CLONE3 = 435,
	SYSCALL_CLOSE_RANGE = 436,
	SYSCALL_EPOLL_PWAIT2 = 441,
	SYSCALL_FUTEX_WAITV = 449,
};

/* The first version of the kernel's struct clone_args. Later ones append to it. */
struct clone_request {
	uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls;
};

/* Those that libmcount/spawn.c must see, besides the fork and vfork that some CPUs have. */
static inline bool is_watched_syscall(long number)
{
	return number == SYS_clone || number == SYSCALL_CLONE3 || number == SYS_execve ||
	       number == SYS_execveat || number == SYS_prctl || number == SYS_mlockall ||
	       number == SYS_rseq || number == SYS_seccomp || number == SYS_sigaltstack;
}
