/* Finding a thread that can call dlopen where it stands: outside the allocator and the loader. */
#pragma once

#include "process/walker.h"

/* Leaves that one halted. Tries for a few seconds. */
int halt_at_safe_point(const struct target *target, struct walker *walker,
                       struct halted_thread *thread, struct error *error);
