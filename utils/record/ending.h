/* Learning that a process which is not our child has ended, and how. */
#pragma once

#include "base/common.h"

struct ending_watch {
	pid_t pid;
	int descriptor; /* a pidfd, or -1 before Linux 5.3 */
};

struct ending_watch ending_watch_open(pid_t pid);
void ending_watch_close(struct ending_watch *watch);
bool has_ended(const struct ending_watch *watch);

/* The same, but one that has begun to exit is waited for. */
bool is_ending(const struct ending_watch *watch);

/* Before Linux 6.15 that is known only until the parent has reaped it. */
bool read_wait_status(const struct ending_watch *watch, int *wait_status);
