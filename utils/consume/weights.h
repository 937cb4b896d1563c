/*
 * How long a function runs between two events of an untimed run: its weight. A weight holds for one
 * chunk, and comes from the polls and the samples of all threads up to then.
 */
#pragma once

#include "plan/function_table.h"
#include "write/task_writer.h"

/* Sums over all untimed runs. Consumers add to them at the end of a chunk. */
struct run_totals {
	_Atomic uint64_t turns, time;
};

struct weight_slot {
	uint16_t weight; /* 0 until the chunk has it */
	bool makes_tail_calls;
	uint8_t chunks; /* that have had it, until the count starts over */
	uint32_t turns; /* that the function's pace does not have yet */
};

/* One consumer's. All zero is an empty one. */
struct weights {
	struct weight_slot *slots; /* by function */
	uint16_t *last_weights;
	size_t slot_count, function_count;
	ARRAY(uint32_t) used;
	uint64_t chunk;
	uint32_t long_runs;
	uint64_t time, turns; /* of the runs in it */
	double hook_time;     /* for each op, in nanoseconds */
};

enum {
	LONG_RUN = 256, /* events */
	LONG_RUNS_PER_COUNT = 7,
};

/* To count turns would take a third of a consumer's time, so only some long runs stand for all. */
static inline uint32_t turn_factor(struct weights *weights, size_t event_count)
{
	if (event_count < LONG_RUN)
		return 1;
	return weights->long_runs++ % LONG_RUNS_PER_COUNT ? 0 : LONG_RUNS_PER_COUNT;
}

struct consumer;

/* Call it in each run, once that has begun in its chunk. False when memory runs out. */
bool weights_prepare(struct consumer *consumer);

/* For a function whose slot has no weight. Returns the one that it gets. */
uint32_t weigh_function(struct consumer *consumer, uint32_t id);

void weights_free(struct weights *weights);
