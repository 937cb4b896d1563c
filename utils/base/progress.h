/* How far a long job has come. Threads may share one, and NULL stands for one that nobody watches.
 */
#pragma once

#include <stdatomic.h>

#include "base/common.h"

struct progress {
	_Atomic uint64_t done, total;
	atomic_bool is_cancelled; /* the job then fails soon */
	/* Optional. Any thread may call it, at each advance. */
	void (*show)(uint64_t done, uint64_t total);
};

void progress_begin(struct progress *progress, uint64_t total);
void progress_advance(struct progress *progress, uint64_t amount);

/* For a job that may stop short of its total. */
void progress_end(struct progress *progress);

static inline bool progress_is_cancelled(struct progress *progress)
{
	return progress && progress->is_cancelled;
}
