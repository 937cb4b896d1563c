/* Makes a thread that is stopped under ptrace, the inferior, run system calls and functions. */
#pragma once

#include <signal.h>

#include "process/ptrace_stop.h"
#include "symbols/elf_file.h"

enum {
	SYSCALL_STOP = SIGTRAP | 0x80
};

struct inferior {
	pid_t tid;
	struct user_regs_struct start; /* its instruction pointer is at a system call instruction */
	uint64_t scratch; /* the lowest address in use on the stack that we may write to */

	/* The first time that the inferior opens this path, it gets `faked_descriptor` instead. */
	const char *faked_path;
	long faked_descriptor;
};

/* The signal to deliver when the thread continues from this stop. */
long signal_of_stop(int wait_status);

/* If the thread dies, it is not reaped, so that the caller's own wait can see that. */
bool wait_for_stop(pid_t tid, int *wait_status);
bool run_to_syscall_stop(pid_t tid);

/*
 * Brings the thread into a PTRACE_INTERRUPT stop. The kernel restarts an interrupted system call
 * only when the thread leaves such a stop.
 */
void run_to_interruption(pid_t tid);

/* Lets a seized thread go on by `request`, unless it is to stay stopped as it would untraced. */
void pass_stop_on(pid_t tid, int wait_status, int request);

/* Returns -1 with errno set. */
long inferior_syscall(const struct inferior *inferior, long number, const uint64_t arguments[6]);

#define REMOTE(inferior, number, ...)                                                              \
	inferior_syscall(inferior, number, (uint64_t[6]){ __VA_ARGS__ })

/* False if the thread has died. */
bool inferior_call(struct inferior *inferior, uint64_t function, const uint64_t arguments[3],
                   uint64_t *result);

/* The push functions copy data onto the inferior's stack, and return its address there, or 0. */
uint64_t inferior_push(struct inferior *inferior, const void *data, size_t size);
uint64_t inferior_map_runtime(const struct inferior *inferior, const struct elf_file *runtime,
                              long descriptor);

static inline uint64_t inferior_push_text(struct inferior *inferior, const char *text)
{
	return inferior_push(inferior, text, strlen(text) + 1);
}
