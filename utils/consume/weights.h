/*
 * How long a function runs between two events of an untimed run: its weight. A weight holds for one
 * chunk, and comes from the polls and the samples of all threads up to then.
 */
#pragma once

#include "plan/function_table.h"
#include "write/task_writer.h"

/*
 * The CPU overlaps a tiny function's work with its hooks. So of the samples in its trampolines, one
 * in so many counts as the function's own.
 */
enum {
	HOOK_SAMPLES_PER_OWN = 3
};

/* Sums over all untimed runs. Consumers add to them at the end of a chunk. */
struct run_totals {
	_Atomic uint64_t count, turns, time;
};

enum {
	WEIGHTS_PER_NANOSECOND = 16,
	MAX_NEWER_CALLS = 192, /* that began in a run, and are open at once */
};

struct weight_slot {
	uint16_t weight; /* 0 until the chunk has it */
	uint16_t last_weight;
	bool makes_tail_calls;
	uint8_t chunks; /* that have had it, until the count starts over */

	/* What the function's pace does not have yet. The time is that which the turns were given.
	 */
	uint32_t turns, exits, edges;
	float time;
};

/* One consumer's. All zero is an empty one. */
struct weights {
	struct weight_slot *slots; /* by function */
	size_t slot_count, function_count;
	ARRAY(uint32_t) used;
	uint64_t chunk;
	uint64_t run_count;
	uint64_t runs, turns, time; /* in it */
	double hook_time;           /* for each op, in nanoseconds */
	double timed_hook_time;     /* for each run: that of the timed events at its ends */
};

struct consumer;

/* Call it in each run, once that has begun in its chunk. False when memory runs out. */
bool weights_prepare(struct consumer *consumer);

/* For a function whose slot has no weight. Returns the one that it gets. */
uint32_t weigh_function(struct consumer *consumer, uint32_t id);

/* For a run whose ops are written, while the stack has the calls from before it. */
void weights_learn(struct consumer *consumer, const uint32_t *ops, const struct untimed_run *run,
                   uint64_t time);

void weights_free(struct weights *weights);
