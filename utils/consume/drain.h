/* Taking a ring's events into the trace. */
#pragma once

#include "consume/consumer.h"

/* The position up to which the thread has written whole events. */
static inline uint64_t ring_head(const struct consumer *consumer)
{
	return position_from(consumer->tail,
	                     __atomic_load_n(&consumer->ring->head, __ATOMIC_ACQUIRE));
}

/* Takes in the events that are in the ring now, up to a time. */
void drain_ring(struct consumer *consumer, uint64_t until);

/* The same, but the newest untimed events stay until the thread has read the clock or stands still.
 */
void drain_ring_as_it_fills(struct consumer *consumer, uint64_t until);

/*
 * The same, while other threads drain other rings. It stops before a serial event, and sets
 * `is_at_serial_event`. The process must have had no fibers, and the function table be pinned.
 */
void drain_ring_in_parallel(struct consumer *consumer);

/* The `catch_up` of a stack space whose threads are consumers. */
void drain_nest(struct nest *nest, uint64_t until);

/* Shows visit() the events between two positions that are not drained yet, and leaves them there.
 * An untimed event has only its tag.
 */
void peek_at_ring(struct consumer *consumer, uint64_t from, uint64_t head,
                  void (*visit)(void *context, uint64_t sp, uint32_t tag, uint64_t time),
                  void *context);

void note_dropped_events(struct consumer *consumer, uint64_t count, uint64_t time);
