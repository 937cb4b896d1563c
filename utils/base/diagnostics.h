/* What went wrong in a recording. The recorder owns it, and any thread may add to it. */
#pragma once

#include "base/array.h"
#include "base/lock.h"
#include "base/pool.h"

/* All zero, but for `tell`, is one with nothing to say. */
struct diagnostics {
	void (*tell)(const char *sentence);
	pthread_mutex_t lock; /* for adding a warning */
	ARRAY(const char *) warnings;
	struct pool pool;               /* has the warnings' text */
	_Atomic uint64_t dropped_count; /* of events that the program did not wait to send */
	_Atomic bool is_scribbled; /* the program has overwritten memory that it shares with us */
	_Atomic bool is_out_of_memory;
};

void diagnostics_free(struct diagnostics *diagnostics);

/* Tells the user now. */
void diagnostics_tell(const struct diagnostics *diagnostics, const char *format, ...)
	PRINTF_LIKE(2);

/* Keeps a warning for the user and the trace's readers, unless it is there already. */
void diagnostics_warn(struct diagnostics *diagnostics, const char *format, ...) PRINTF_LIKE(2);
