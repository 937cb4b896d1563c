/* System calls that are newer than the oldest kernel headers that tracery builds with. */
#pragma once

#include <stdint.h>
#include <sys/syscall.h>

/* Since Linux 5.1, a new call has one number on all CPUs. */
enum {
	SYSCALL_PIDFD_OPEN = 434,
	SYSCALL_CLONE3 = 435,
};

/* The first version of the kernel's struct clone_args. Later ones append to it. */
struct clone_request {
	uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls;
};
