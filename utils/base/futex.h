/* Waking threads of another process that sleep on shared memory. */
#pragma once

#include <stdint.h>

/* Clears a futex, and wakes whoever waits on it. */
void release_waiters(uint32_t *word);
