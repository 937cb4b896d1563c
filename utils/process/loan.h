/* Borrowing a halted thread to make calls, and giving it back exactly as it was. */
#pragma once

#include "process/remote.h"
#include "process/target.h"

struct loan {
	struct remote remote;
	struct halted_thread thread;
	uint64_t signal_mask;
	int vector_set;
	struct buffer vectors;
	uint64_t stack;
	uint64_t errno_address;
	int errno_value;
};

/* `loan->thread` is halted. End the loan even after a failure, which leaves errno set. */
bool loan_begin(struct loan *loan, const struct target *target);

/* The thread runs on. False if it has died. */
bool loan_end(struct loan *loan);
