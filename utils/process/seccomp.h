/* Checks whether a process's seccomp filters would kill it for a system call of the runtime. */
#pragma once

#include "base/error.h"
#include "process/proc.h"

struct seccomp_check {
	pid_t pid;
	pid_t held_tid;    /* a thread that the caller has stopped, or 0 */
	uint64_t finisher; /* as in struct resident_header */
	bool is_static;
	bool receives_arena; /* see descriptor_passing.h */
	bool is_forced;      /* filters that cannot be read are taken to be harmless */
	/* If it is given, it is set when a filter may kill for the calls of
	 * libmcount/descriptors.c. */
	bool *forbids_describing;
};

int check_seccomp(const struct seccomp_check *check, struct error *error);
