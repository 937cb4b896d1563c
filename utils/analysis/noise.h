/* How much of a difference between two runs is the program's doing, and not the machine's. */
#pragma once

#include "analysis/statistics.h"
#include "trace/view.h"

/* What the machine did to one run. */
struct disturbance {
	double slowdown;      /* by waiting for a CPU; 1 if no thread did */
	uint64_t among_peers; /* time pre-empted, for which another thread may have waited */
	uint64_t unseen;      /* without context switches: how long it may have been pre-empted */
};

/* Some calls of one run. Their times should be without the time pre-empted. */
struct sample {
	uint64_t calls;
	struct spread times;
	uint64_t blocked;
};

/* Whether both traces have context switches. */
bool have_switches(struct view *const views[2]);

int measure_disturbances(struct view *const views[2], struct disturbance disturbances[2],
                         struct error *error);

/* The part of the second sample's time less the first's that noise cannot explain, or 0. */
double sure_change(const struct sample samples[2], const struct disturbance disturbances[2]);
