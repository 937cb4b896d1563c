/* Finds the contended locks: from the calls of mutexes if the trace has those, and from its waits.
 */
#pragma once

#include "analysis/contention.h"
#include "analysis/lock_calls.h"

/* Free `contention` even after a failure. */
int find_contention(struct view *view, struct contention *contention, struct error *error);
