/* Deciding which calls need no clock: see protocol/ordering.h. */
#pragma once

#include "protocol/hook_state.h"

/* Sets the calling thread's ordered range anew, after this event has gone through C. */
void ordering_follow(const struct ring_event *event);

/* Gives the site's function the level that the recorder wants for it. */
void ordering_review(const struct site *site);

/* Call it before a timed entry is sent. `caller_kind` is one of the CALLER_ values. */
void ordering_enter(const struct site *site, uintptr_t slot, uint32_t caller_kind);
