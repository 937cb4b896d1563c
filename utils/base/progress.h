/*
 * The progress of a long job. Threads may share one. The functions accept NULL, for a job whose
 * progress is not shown.
 */
#pragma once

#include <stdatomic.h>

#include "base/common.h"

struct progress {
	_Atomic uint64_t done, total;
	atomic_bool is_cancelled; /* the job then fails soon */
	/* Optional. It is called at each advance, from any thread. */
	void (*show)(uint64_t done, uint64_t total);
};

void progress_begin(struct progress *progress, uint64_t total);
void progress_advance(struct progress *progress, uint64_t amount);

/* Marks the job as finished, even if it stopped short of its total. */
void progress_end(struct progress *progress);

static inline bool progress_is_cancelled(struct progress *progress)
{
	return progress && progress->is_cancelled;
}
