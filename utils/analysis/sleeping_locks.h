/* The locks of any library or language, as far as they make threads sleep in the kernel. */
#pragma once

#include "analysis/contention.h"
#include "read/view.h"

/* Adds those that `contention` does not have yet, and the deadlocks. */
int add_sleeping_locks(struct view *view, struct contention *contention, struct error *error);
