/*
 * When a program closes a descriptor, it expects the other end to notice. So the recorder keeps no
 * copy of the program's descriptors.
 */
#pragma once

#include "base/common.h"

/* Any of those that are kept may be -1. */
void close_all_but(const int *kept, size_t count);

/*
 * Closes the inherited descriptors, once the program has them. Keeps stderr, and also directories,
 * since one of our paths may lead through such a descriptor.
 */
void let_go_of_inherited(bool keeps_stdout, bool keeps_others);

/* Whether that process has the pipe or socket open that is our stderr. True if in doubt. */
bool shares_stderr(pid_t tid);

/*
 * Whether our stderr is a pipe or a socket, so that another process can notice that we hold it
 * open.
 */
bool is_stderr_a_channel(void);

/*
 * Closes stderr, and returns what take_back_stderr() needs. Taking it back works for a pipe that
 * still has a reader.
 */
int let_go_of_stderr(void);
void take_back_stderr(int place);
