/*
 * A blocking write that a stop interrupts after its first bytes returns their count, and so does a
 * recv with MSG_WAITALL. A program without signal handlers need not expect that, so the thread goes
 * on in the runtime's finish_transfer, the finisher, which does the rest and returns the sum.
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
 * For a thread that has just stopped. One that was waiting in the finisher is taken out, and `regs`
 * then show it just back from the program's own call.
 */
struct partial_io partial_io_find(pid_t tid, struct user_regs_struct *regs, uint64_t finisher);

/* Sets the thread up to do the rest once it runs. */
void partial_io_resume(pid_t tid, const struct partial_io *partial_io, uint64_t finisher);
