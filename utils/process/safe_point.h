/* Finding a thread that can call dlopen where it stands: outside the allocator and the loader. */
#pragma once

#include "process/backtrace.h"

/* Leaves that one stopped. Tries for a few seconds. */
int stop_at_safe_point(const struct target *target, struct walker *walker,
                       struct stopped_thread *thread, struct error *error);
