/* The ids that a process has in a PID namespace of its own, as in a container. */
#pragma once

#include "process/proc.h"

struct pid_namespace {
	uint64_t identity;    /* 0 if it is ours */
	pid_t pid, inner_pid; /* of one process in it */
};

struct pid_namespace pid_namespace_of(pid_t tid);

/* Translates ids from that namespace into ours. False if the thread has ended. */
bool translate_ids(const struct pid_namespace *space, int32_t *pid, int32_t *tid);
