/* Child processes that finish their work on a target even if the recorder dies. */
#pragma once

#include "process/rehook.h"

/*
 * Runs rehook() in a child process, so that the recorder's death cannot leave a change half done.
 */
enum outcome rehook_in_helper(struct rehook *job, int listener);

/*
 * The child is in a session of its own, blocks all signals, and keeps only these descriptors;
 * any may be -1. While it holds the recorder's listener, no other recorder can start on the
 * target.
 */
pid_t fork_helper(const int *kept, size_t count);
