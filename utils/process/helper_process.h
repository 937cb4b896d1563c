/* Children that finish their work on a target whatever becomes of the recorder. */
#pragma once

#include "process/rehook.h"

/* From a process of its own, so that the recorder's death cannot leave a change half done. */
enum outcome rehook_in_helper(struct rehook *job, int listener);

/*
 * The child is in a session of its own, blocks all signals, and has only these descriptors, or -1.
 * With the recorder's listener it keeps the next recorder away until it is done.
 */
pid_t fork_helper(int listener, int channel);
