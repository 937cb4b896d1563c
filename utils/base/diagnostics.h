/* The warnings and losses of a recording. The recorder owns them, and any thread may add more. */
#pragma once

#include "base/array.h"
#include "base/lock.h"
#include "base/pool.h"

/* To initialise this struct, zero it and set `tell`. */
struct diagnostics {
	void (*tell)(const char *sentence);
	pthread_mutex_t lock; /* held while a warning is added */
	ARRAY(const char *) warnings;
	struct pool pool;               /* holds the warnings' text */
	_Atomic uint64_t dropped_count; /* events that the program dropped instead of waiting */
	_Atomic bool is_scribbled; /* the program has overwritten memory that it shares with us */
	_Atomic bool is_too_deep;  /* calls were nested past the limit, which ends the recording */
	_Atomic bool is_out_of_memory;
};

void diagnostics_free(struct diagnostics *diagnostics);

/* Prints a message for the user at once. */
void diagnostics_tell(const struct diagnostics *diagnostics, const char *format, ...)
	PRINTF_LIKE(2);

/* Stores a warning for the user and the trace's readers. A repeated warning is stored only once. */
void diagnostics_warn(struct diagnostics *diagnostics, const char *format, ...) PRINTF_LIKE(2);
