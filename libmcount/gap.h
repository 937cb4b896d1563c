/*
 * A thread whose ring is full, and that may not wait, drops its events. It keeps aside those of the
 * calls that reach across either end of the gap: so a long call is never lost, and all else nests.
 */
#pragma once

#include "thread.h"

/* Whether the thread is in the middle of gap_take(), which a signal's handler must not disturb. */
bool gap_is_busy(struct gap *gap);

void gap_take(struct gap *gap, const struct ring_event *events, size_t count);
