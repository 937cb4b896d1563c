/*
 * The use of the kernel's function graph tracer. The machine has only one, so it is taken only if
 * nobody uses it. A helper process puts its settings back, even if the recorder is killed.
 */
#pragma once

#include "base/error.h"
#include "process/proc.h"

/* A zeroed lease has changed nothing. */
struct ftrace_lease {
	pid_t helper;
	int line; /* the helper acts when this is closed */
};

/* The helper detaches `arena`, or it would count as a traced process. Fails with the cause and the
 * cure. */
int ftrace_lease_take(struct ftrace_lease *lease, const void *arena, struct error *error);

/* Returns when the kernel is as it was. */
void ftrace_lease_end(struct ftrace_lease *lease);

/* Only for the files that the helper restores. Of a list, each line is one more item. */
int ftrace_set(const char *file, const char *text, struct error *error);
