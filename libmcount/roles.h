/* The few functions of libc, the loader and unwinders that the runtime watches for its own needs.
 */
#pragma once

#include "sites.h"

void play_role(struct registers *regs, const struct site *site, const uintptr_t *slot);

/* Call it before the entry of a signal handler is sent. */
void note_interruption(const uintptr_t *handler_slot);
