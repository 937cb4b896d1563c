/*
 * Puts the runtime and the hooks into a running process. This code runs in a helper process, so
 * that the borrowed thread is given back even if the recorder dies.
 */
#pragma once

#include "process/backtrace.h"

/* The helper's messages to the recorder. An answer, where one is needed, is a uint64_t. */
enum message_kind {
	MESSAGE_ARENA, /* the value is a descriptor in the target. The answer is the arena's seal */
	MESSAGE_JOINED, /* the hooks go in next; after any answer, the recorder reads no ring */
	MESSAGE_AGAIN,  /* the hooks did not go in, so rings must be read again */
	MESSAGE_THREAD, /* the value is its id. A struct stack_bounds follows, then its frames */
	MESSAGE_DONE,   /* the value is the longest time that a thread was stopped */
	MESSAGE_FAILED, /* a sentence follows */
};

struct message {
	uint64_t kind, value;
	uint64_t size; /* of what follows */
};

struct stack_bounds {
	uint64_t low, high;
};

/* Ends with MESSAGE_DONE or MESSAGE_FAILED. */
void inject_running(struct target *target, int channel);
