/*
 * A blocking write that a ptrace stop interrupts after its first bytes returns their count, and so
 * does a recv with MSG_WAITALL. A program without signal handlers need not expect that. So the
 * thread continues in the runtime's finish_transfer(), the finisher, which transfers the rest and
 * returns the sum.
 */
#pragma once

#include "process/proc.h"
#include "tracee.h"

struct partial_io {
	long number; /* of the system call */
	uint64_t arguments[6];
	uint64_t done; /* bytes; 0 if the thread is in no such call */
};

/*
 * Call this for a thread that has just stopped. If the thread was waiting in the finisher, it is
 * taken out, and `regs` then show it as just returned from the program's own system call.
 */
struct partial_io partial_io_find(pid_t tid, struct user_regs_struct *regs, uint64_t finisher);

/* Sets the thread up to transfer the rest once it runs. */
void partial_io_resume(pid_t tid, const struct partial_io *partial_io, uint64_t finisher);
