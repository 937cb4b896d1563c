/* Borrowing a stopped thread to make calls, and giving it back exactly as it was. */
#pragma once

#include "process/inferior_call.h"
#include "process/target.h"

struct borrowed_thread {
	struct inferior inferior;
	struct stopped_thread thread;
	uint64_t signal_mask;
	int vector_set;
	struct buffer vectors;
	uint64_t stack;
	uint64_t errno_address;
	int errno_value;
};

/*
 * `borrowed->thread` must be stopped. A failure leaves errno set; call restore_thread() even
 * then.
 */
bool borrow_thread(struct borrowed_thread *borrowed, const struct target *target);

/* The thread stays stopped. Returns false if it has died. */
bool restore_thread(struct borrowed_thread *borrowed);
