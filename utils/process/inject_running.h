/*
 * Puts the runtime and the hooks into a running process. This code runs in a helper process, so
 * that the borrowed thread is given back even if the recorder dies.
 */
#pragma once

#include "process/backtrace.h"

/* The helper's messages to the recorder. An answer, where one is needed, is a uint64_t. */
enum message_kind {
	MESSAGE_SEIZED, /* the thread may call exec now */
	MESSAGE_ARENA, /* the value is a descriptor in the target. The answer is the arena's seal */
	MESSAGE_JOINED, /* the hooks go in next, after any answer */
	MESSAGE_AGAIN,  /* the hooks did not go in, so the runtime may ask for plans again */
	MESSAGE_THREAD, /* the value is its id. A struct stack_bounds follows, then its frames */
	MESSAGE_DONE,   /* the value is the longest time that a thread was stopped */
	MESSAGE_FAILED, /* the value says whether a later try may work. A sentence follows */
};

struct message {
	uint64_t kind, value;
	uint64_t size; /* of what follows */
};

struct stack_bounds {
	uint64_t low, high;
};

/* What MESSAGE_THREAD has before its frames. */
struct thread_state {
	struct stack_bounds stack;
	uint64_t sp;
	long system_call; /* that it waits in, or -1 */
	uint64_t arguments[6];
};

/* What a process needs in order to join a recording. */
struct invitation {
	int channel;   /* to the recorder */
	int arena;     /* its file; or -1, and the process creates that */
	uint64_t seal; /* of that arena */
	uint32_t image;
};

/* Ends with MESSAGE_DONE or MESSAGE_FAILED. */
void inject_running(struct target *target, const struct invitation *invitation);

/* A thread that waits for MESSAGE_SEIZED, and then calls exec. */
struct announced_exec {
	pid_t pid, tid;
	const char *runtime_path;
	struct planner *planner; /* only to open the modules */
	bool takes_risks;        /* with a seccomp filter that cannot be read */
};

/* Like inject_running(), for the new program. If that never starts, the end is MESSAGE_DONE. */
void inject_after_exec(const struct announced_exec *exec, const struct invitation *invitation);
