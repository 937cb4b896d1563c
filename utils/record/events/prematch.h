/*
 * A -F or -C filters nothing until it matches, and an event gets its function only when it first
 * happens. So the names that may come are tried beforehand.
 */
#pragma once

#include <stddef.h>

struct recorder;

/* Call filter_settle() after these. */
void events_prematch(struct recorder *recorder);
void events_prematch_probes(struct recorder *recorder, size_t first, size_t count);
