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
 * `borrowed->thread` must be stopped. A failure leaves errno set; call give_back_thread() even
 * then.
 */
bool borrow_thread(struct borrowed_thread *borrowed, const struct target *target);

/* Restores the thread and lets it run. Returns false if it has died. */
bool give_back_thread(struct borrowed_thread *borrowed);
