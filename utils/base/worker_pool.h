/*
 * Threads that work beside their owner, in rounds. Between two rounds the owner holds the pool's
 * lock and no worker runs, so the owner may change whatever the workers read.
 */
#pragma once

#include "base/array.h"
#include "base/lock.h"

/* What a worker does after a pass over the work. */
enum pace {
	PACE_LEAVE, /* it found nothing, and waits for the next round */
	PACE_DOZE,
	PACE_GO_ON,
};

struct worker_pool {
	/* `worker` counts from 1, since the owner is worker 0. */
	enum pace (*pass)(void *context, unsigned worker);
	void *context;
	uint64_t doze_time;

	ARRAY(pthread_t) threads;
	pthread_mutex_t lock;
	pthread_cond_t has_begun, has_emptied;
	uint64_t round;
	unsigned size; /* of this round, with the owner */
	unsigned numbered, working;
	_Atomic bool is_open; /* a pass should return soon once this is false */
	bool is_ending;
};

/* Call it with the first three members set and the rest zero. It starts no thread. */
void worker_pool_init(struct worker_pool *pool);
void worker_pool_free(struct worker_pool *pool);

/* Starts the threads that `size` workers lack. If the system refuses, the round has fewer. */
void worker_pool_begin_round(struct worker_pool *pool, unsigned size);

/* Waits for the passes that are under way. */
void worker_pool_end_round(struct worker_pool *pool);
