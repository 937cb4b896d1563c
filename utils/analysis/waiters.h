/* The functions in which threads were blocked. */
#pragma once

#include "read/view.h"

struct waiter {
	uint32_t function; /* the innermost that is no system call; 0 if the view shows none */
	uint32_t caller;   /* of a library call, or else 0 */
	uint64_t time;
};

typedef ARRAY(struct waiter) waiter_list;

/* Lists them with the longest time first. Free the list even after a failure. */
int find_waiters(struct view *view, waiter_list *waiters, struct error *error);
