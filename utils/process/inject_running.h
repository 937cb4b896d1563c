/*
 * Putting the runtime and the hooks into a running process. This runs in a process of its own, so
 * that the thread that it borrows is given back whatever becomes of the recorder.
 */
#pragma once

#include "process/backtrace.h"

/* What it tells the recorder. Those that ask for an answer get a uint64_t. */
enum message_kind {
	MESSAGE_ARENA, /* the value is a descriptor in the target. The answer is the arena's seal */
	MESSAGE_JOINED, /* the hooks go in next. Any answer: no ring is read from then on */
	MESSAGE_AGAIN,  /* they did not; rings must be read again */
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
