/* Having a thread that is stopped under ptrace do things. */
#pragma once

#include "process/ptrace_stop.h"
#include "symbols/elf_file.h"

struct remote {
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
long remote_syscall(const struct remote *remote, long number, const uint64_t arguments[6]);

#define REMOTE(remote, number, ...) remote_syscall(remote, number, (uint64_t[6]){ __VA_ARGS__ })

/* False if the thread has died. */
bool remote_call(struct remote *remote, uint64_t function, const uint64_t arguments[3],
                 uint64_t *result);

/* These return where it went, or 0. */
uint64_t remote_push(struct remote *remote, const void *data, size_t size);
uint64_t remote_map_runtime(const struct remote *remote, const struct elf_file *runtime,
                            long descriptor);

static inline uint64_t remote_push_text(struct remote *remote, const char *text)
{
	return remote_push(remote, text, strlen(text) + 1);
}
