/*
 * Finds a thread that can safely call dlopen where it is stopped: outside the allocator and the
 * loader.
 */
#pragma once

#include "process/backtrace.h"

/* Tries for a few seconds, and leaves the chosen thread stopped. */
int stop_at_safe_point(const struct target *target, struct walker *walker,
                       struct stopped_thread *thread, struct error *error);
