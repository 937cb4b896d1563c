/* The recorder's part in ordered calls: see protocol/ordering.h. */
#pragma once

#include "protocol/arena.h"

struct recorder;

/* Whether the options leave room for ordered calls. */
enum ordering_mode choose_ordering(const struct recorder *recorder);

/* Call it before any module is planned. */
void plan_for_ordering(struct recorder *recorder, enum ordering_mode mode);

/* Call it once the arena is there. */
void ordering_start(struct recorder *recorder);

/* From now on, all calls are timed. */
void ordering_end(struct recorder *recorder);

/* What `info` says of the untimed calls, if there were any. */
void write_ordering_facts(struct recorder *recorder);

/* Lists the rings to look at again very soon, and returns whether there are any. */
bool watch_rings(struct recorder *recorder, uint64_t now);
