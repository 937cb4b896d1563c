/*
 * A few events reach beyond their consumer: a fork, a toggle, a snapshot, and any event that may be
 * on another stack than the thread's own. These serial events are taken only while no other ring is
 * being drained. A worker leaves such an event in the ring, where it is the message to the
 * recorder.
 */
#pragma once

#include "consume/nest.h"

/* For the next event of a thread whose process has had no fibers so far. */
bool is_serial_event(const struct nest *nest, uint64_t sp, uint32_t tag);
