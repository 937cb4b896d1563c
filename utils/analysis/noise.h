/*
 * Estimates how much of a difference between two runs comes from the program, and how much is noise
 * from the machine.
 */
#pragma once

#include "analysis/statistics.h"
#include "analysis/waits.h"

enum {
	ENOUGH_CALLS = 5 /* with this many calls, the time of the fastest one is meaningful */
};

/*
 * How the machine disturbed one run. A witness is a function that has the same number of calls in
 * both runs, so that a change in its time shows the machine's drift.
 */
struct disturbance {
	double slowdown; /* the factor by which waiting for a CPU slowed the busiest thread */
	/* The time pre-empted, in a program whose other threads may have waited for it. */
	uint64_t among_peers;
	uint64_t unseen;  /* without context switches: an estimate of the time pre-empted */
	double witnessed; /* the self time of all witnesses */
	/* The self time of the witnesses whose fastest call is unchanged. */
	double witnessed_calmly;
	/* What the hooks have cost for the timed calls that it has more of than the other run. */
	double extra_hooks;
};

struct noise {
	struct disturbance sides[2];
	bool has_switches;    /* both traces have context switches */
	bool is_same_program; /* judged by build ids and arguments */
};

/* A set of calls from one run. Their times should exclude the time pre-empted. */
struct sample {
	uint64_t calls;
	struct time_stats times;
	struct waited waits;
};

int noise_init(struct noise *noise, struct view *const views[2], struct error *error);

/* After noise_init(), call this for each function or call path, except for times off the CPU. */
void noise_add_witness(struct noise *noise, const struct statistics *const sides[2]);

/*
 * Returns the part of the change from the first sample to the second that noise cannot explain, or
 * 0. `own` has the statistics of the function that the samples are from, which must not be its own
 * witness.
 */
double sure_change(const struct noise *noise, const struct statistics *const own[2],
                   const struct sample samples[2]);
double sure_change_of_self(const struct noise *noise, const struct statistics *const own[2]);
