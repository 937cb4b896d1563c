/*
 * Who drains which ring. While the main thread keeps up, it drains them all. Otherwise it spends
 * the time that it would sleep in a round of the pool, in which each worker claims one ring at a
 * time. Tasks, modules, the filter and the clock change only between rounds.
 */
#pragma once

#include "base/worker_pool.h"

struct recorder;
struct task;

enum ring_claim {
	CLAIM_SERIAL, /* the ring is drained between rounds only */
	CLAIM_FREE,
	CLAIM_TAKEN,
};

/* The pool's part of a task. */
struct task_load {
	_Atomic enum ring_claim claim;
	uint64_t head;       /* of its ring, when the load was last measured */
	uint64_t busy_until; /* it counts as a busy thread until this time */
};

struct draining {
	struct worker_pool pool;
	unsigned size;     /* how many workers the load has asked for */
	unsigned max_size; /* 0 until it is first needed */
	uint64_t shrink_time;
	bool wants_round;
};

void draining_init(struct recorder *recorder);

/* Sets the size of the pool, and `wants_round`. Call it once in each turn of the main loop. */
void measure_load(struct recorder *recorder, uint64_t now);

/* Whether the main thread may leave this task's events to the next round. */
bool is_left_to_round(const struct task *task);

/* Runs a round. It ends after `longest`, or as soon as the main thread has other work. */
void drain_in_round(struct recorder *recorder, uint64_t longest);
