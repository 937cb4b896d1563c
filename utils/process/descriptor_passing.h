/*
 * Gives a descriptor of ours to a borrowed thread, through a socket with an abstract name. That
 * needs no /proc and no file in the target, which may belong to another user.
 */
#pragma once

#include "process/inferior_call.h"

/* Abstract names belong to a network namespace. Call this while the process has one thread. */
void enter_network_of(pid_t tid);

/* Returns its number in the inferior, where it is close-on-exec; or -1 with errno set. */
long pass_descriptor(struct inferior *inferior, int descriptor);
