/* The receiving end of one connection. Nothing that comes over it is trusted. */
#pragma once

#include <limits.h>

#include "base/error.h"
#include "write/store.h"

struct reception {
	char name[NAME_MAX]; /* of the trace in the current directory; "" if none was made */
	uint64_t size, call_count;
	int directory; /* of a whole trace, for the caller to close; else -1 */
};

/* Fails unless the whole trace has come. What did come stays, and opens. */
int receive_trace(int connection, uint64_t max_size, struct reception *reception,
                  struct error *error);

/* Tells a sender why it is turned away. */
void refuse_sender(int connection, const char *reason);
