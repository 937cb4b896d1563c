/* The calls that a counted function's trampoline leaves to C: see protocol/counting.h. */
#pragma once

#include "protocol/hook_state.h"

/* Counts a call at this entry site, and lets the thread's next ones stay in the trampoline. */
void count_call(const struct site *site);

/* The same for an edge of --lines. */
void count_edge(const struct site *site, uint32_t number);
