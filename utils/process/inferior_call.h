/* Having a thread that is stopped under ptrace do things. */
#pragma once

#include "process/ptrace_stop.h"
#include "symbols/elf_file.h"

struct inferior {
	pid_t tid;
	struct user_regs_struct start; /* its instruction pointer is at a system call instruction */
	uint64_t scratch; /* the lowest address in use on the stack that is ours to use */

	/* The first time that it opens this path, it gets that descriptor instead. */
	const char *faked_path;
	long faked_descriptor;
};

/* The signal to pass on when it continues. */
long signal_of_stop(int wait_status);

/* Leaves a death for the caller's own wait to find. */
bool wait_for_stop(pid_t tid, int *wait_status);
bool run_to_syscall_stop(pid_t tid);

/* Returns -1 with errno set. */
long inferior_syscall(const struct inferior *inferior, long number, const uint64_t arguments[6]);

#define REMOTE(inferior, number, ...)                                                              \
	inferior_syscall(inferior, number, (uint64_t[6]){ __VA_ARGS__ })

/* False if the thread has died. */
bool inferior_call(struct inferior *inferior, uint64_t function, const uint64_t arguments[3],
                   uint64_t *result);

/* These return where it went, or 0. */
uint64_t inferior_push(struct inferior *inferior, const void *data, size_t size);
uint64_t inferior_map_runtime(const struct inferior *inferior, const struct elf_file *runtime,
                              long descriptor);

static inline uint64_t inferior_push_text(struct inferior *inferior, const char *text)
{
	return inferior_push(inferior, text, strlen(text) + 1);
}
