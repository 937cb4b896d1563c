/* A program that closes a descriptor expects the other end to notice: so we keep no copy. */
#pragma once

#include "base/common.h"

/* Either may be -1. */
void close_all_but(int first, int second);

/* Once the program has them. Leaves stderr, and directories, which a path of ours may name. */
void let_go_of_inherited(bool keeps_stdout, bool keeps_others);

/* Whether this process has open the pipe or socket that is our stderr. True if in doubt. */
bool shares_stderr(pid_t tid);

/* Whether anybody can tell that we have it open: it is a pipe or a socket. */
bool is_stderr_a_channel(void);

/* Returns what take_back_stderr() needs. That works for a pipe which still has a reader. */
int let_go_of_stderr(void);
void take_back_stderr(int place);
