/* Taking a ring's events into the trace. */
#pragma once

#include "consume/consumer.h"

/* Takes in the events that are in the ring now, up to a time. */
void drain_ring(struct consumer *consumer, uint64_t until);

/* The `catch_up` of a stack space whose threads are consumers. */
void drain_nest(struct nest *nest, uint64_t until);

void note_dropped_events(struct consumer *consumer, uint64_t count, uint64_t time);
