/* How `recv` and `view` learn that they are to stop, or that a child has ended. */
#pragma once

#include <signal.h>

#include "base/error.h"

/*
 * Blocks SIGINT, SIGTERM and SIGCHLD, and returns a signalfd for them, or -1. `old_mask` may be
 * NULL.
 */
int open_server_signals(sigset_t *old_mask, struct error *error);
