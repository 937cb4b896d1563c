/* How much of a difference between two runs is the program's doing, and not the machine's. */
#pragma once

#include "analysis/statistics.h"
#include "analysis/waits.h"

enum {
	ENOUGH_CALLS = 5 /* for the fastest of them to say something */
};

/* What the machine did to one run. */
struct disturbance {
	double slowdown;      /* by waiting for a CPU; 1 if no thread did */
	uint64_t among_peers; /* time pre-empted, for which another thread may have waited */
	uint64_t unseen;      /* without context switches: how long it may have been pre-empted */
	double witnessed;     /* the self time of all that was called as often in the other run */
	double witnessed_calmly; /* of those among them whose fastest call has not moved */
};

struct noise {
	struct disturbance sides[2];
	bool has_switches;    /* both traces have */
	bool is_same_program; /* by its build ids and arguments */
};

/* Some calls of one run. Their times should be without the time pre-empted. */
struct sample {
	uint64_t calls;
	struct time_stats times;
	struct waited waits;
};

int noise_init(struct noise *noise, struct view *const views[2], struct error *error);

/* Then give it each function, or call path, that is code. */
void noise_add_witness(struct noise *noise, const struct statistics *const sides[2]);

/*
 * The part of the second sample's time less the first's that noise cannot explain, or 0. The
 * samples are of the witness `own`.
 */
double sure_change(const struct noise *noise, const struct statistics *const own[2],
                   const struct sample samples[2]);
double sure_change_of_self(const struct noise *noise, const struct statistics *const own[2]);
