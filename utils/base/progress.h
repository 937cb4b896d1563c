/* How far a long job has come. Threads may share one, and NULL stands for one that nobody watches.
 */
#pragma once

#include <stdatomic.h>

#include "base/common.h"

struct progress {
	_Atomic uint64_t done, total;
	atomic_bool is_cancelled; /* the job then fails soon */
};

/* The one that shows on stderr once a second has passed. NULL unless that is a terminal. */
struct progress *progress_on_terminal(void);

void progress_begin(struct progress *progress, uint64_t total);
void progress_advance(struct progress *progress, uint64_t amount);

static inline bool progress_is_cancelled(struct progress *progress)
{
	return progress && progress->is_cancelled;
}

/* Takes it off the terminal until it next advances. */
void progress_erase(void);

/* Takes it off for good, if what is written to this descriptor may reach the terminal too. */
void progress_make_way_for(int descriptor);
