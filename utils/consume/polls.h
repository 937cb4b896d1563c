/*
 * The recorder's own notes of the clock: where a ring's head stood at which time. They are samples
 * of where the thread spends its time, and show where it stood still between two untimed events.
 */
#pragma once

#include <stdatomic.h>

#include "base/array.h"
#include "protocol/arena.h"

struct poll {
	uint64_t position;
	uint32_t returned;    /* the ring's */
	uint32_t period;      /* the time that it stands for, as a sample */
	uint64_t first, last; /* the times at which the ring was seen like this */
};

/* Those that the consumer has not yet passed, oldest first. All zero is an empty one. */
struct poll_queue {
	struct poll *polls; /* allocated on first use */
	uint32_t first, end;
	uint64_t last_time;
	double usual_period;
	atomic_bool is_held;
};

struct consumer;

/* The rings whose threads are making ordered calls. The recorder lists them between drains. */
struct watched_rings {
	ARRAY(struct consumer *) consumers;
	_Atomic uint64_t next_poll;
};

/* Whoever drains a ring holds its polls meanwhile, and the others then leave that ring to it. */
void hold_polls(struct poll_queue *queue);

static inline void release_polls(struct poll_queue *queue)
{
	atomic_store_explicit(&queue->is_held, false, memory_order_release);
}

/* Polls the ring that the caller is draining, and the watched ones, unless that was just done. */
void poll_rings(struct consumer *drained);

/* The ring was seen like this. `tail` tells which lap the head is in. */
void add_poll(struct poll_queue *queue, uint64_t head_word, uint64_t tail, uint64_t time);

void end_polls(struct consumer *consumer);

enum {
	MAX_POLLS = 512
};

/* NULL if there are not so many. */
static inline struct poll *nth_poll(const struct poll_queue *queue, uint32_t number)
{
	return number < queue->end - queue->first
	               ? &queue->polls[(queue->first + number) % MAX_POLLS]
	               : NULL;
}

static inline void drop_polls_before(struct poll_queue *queue, uint64_t position)
{
	while (queue->first != queue->end && nth_poll(queue, 0)->position < position)
		queue->first++;
}

/* Widens a position of the ring, which is not before the tail. */
static inline uint64_t position_from(uint64_t tail, uint32_t position)
{
	return tail + ((uint32_t)(position - tail) & -(uint32_t)RING_EVENT_SIZE);
}
